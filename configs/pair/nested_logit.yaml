about: Logit, on x_a against on x_a and x_b.
a: y ~ x_a
b: y ~ x_a + x_b
family: logit
