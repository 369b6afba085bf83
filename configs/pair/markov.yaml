about: Gaussian Markov models of order 1 and of order 2, with one lag each.
a: y ~ lag(y, 1)
b: y ~ lag(y, 2)
family: gaussian
