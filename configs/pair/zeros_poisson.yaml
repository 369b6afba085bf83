about: Poisson on x_a, against the same with extra zeros that depend on x_b.
a: y ~ x_a
b: {_target_: drmst.Regression, formula: y ~ x_a, family: zeroinfl_poisson, zero: "~ x_b"}
family: poisson
