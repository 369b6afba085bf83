about: Logit, on x_a against on x_b.
a: y ~ x_a
b: y ~ x_b
family: logit
