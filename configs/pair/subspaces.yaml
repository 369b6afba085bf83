about: Gaussian with no intercept, on x_a against on x_b.
a: y ~ 0 + x_a
b: y ~ 0 + x_b
family: gaussian
