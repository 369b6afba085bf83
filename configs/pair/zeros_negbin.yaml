about: Negative binomial on x_a, against the same with extra zeros that depend on x_b.
a: y ~ x_a
b: {_target_: drmst.Regression, formula: y ~ x_a, family: zeroinfl_negbin, zero: "~ x_b"}
family: negbin
