about: Gamma against lognormal regression on x.
a: {_target_: drmst.Regression, formula: y ~ x, family: gamma}
b: {_target_: drmst.Regression, formula: y ~ x, family: lognormal}
