about: Squared error of forecast x_a against x_b, each with its bias removed.
a: y ~ offset(x_a)
b: y ~ offset(x_b)
family: least_squares
