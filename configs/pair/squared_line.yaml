about: A line against the square of a line.
a: y ~ x
b: {_target_: drmst.Nonlinear, formula: y ~ (m*x + b)**2, start: {m: 0.6, b: 1.2}}
