about: Gaussian errors on x_a against logistic errors on x_b, which are strictly non-nested.
a: y ~ x_a
b:
  _target_: drmst.Regression
  formula: y ~ x_b
  family: {_target_: experiments.dgps.regression.LogisticErrors}
