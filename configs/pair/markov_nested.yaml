about: Gaussian Markov models of order 1 and of order 2, with all their lags.
a: y ~ lag(y, 1)
b: y ~ lag(y, 1) + lag(y, 2)
family: gaussian
