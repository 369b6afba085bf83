about: Gaussian, on x^2 against on x^4.
a: y ~ I(x**2)
b: y ~ I(x**4)
family: gaussian
