# @package _global_
about: Whether a robust loss tells two regressors apart when some errors are wild.
dgp: {_target_: outliers.contaminated}
pair: {_target_: outliers.robust_pair}
grid: {n: [50, 200], beta_b: [0.5, 0.9]}
methods: [drmst, {_target_: outliers.paired_t}]
penalties: [bias, {_target_: outliers.per_parameter}]
replications: 1000
