about: Two local minima of sin(a x) + 2 cos(b x), near b = 1 and near b = 3.
a:
  _target_: drmst.Nonlinear
  formula: y ~ sin(a*x) + 2*cos(b*x)
  start: {a: 1, b: 1}
  bounds: {a: [0.3, 1.7], b: [0.3, 1.9]}
b:
  _target_: drmst.Nonlinear
  formula: y ~ sin(a*x) + 2*cos(b*x)
  start: {a: 1, b: 3}
  bounds: {a: [0.3, 1.7], b: [2.1, 3.7]}
