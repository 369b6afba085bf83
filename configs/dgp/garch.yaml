about: The regression on GARCH(1, 1) series.
_target_: experiments.dgps.garch.Garch
pair: linear
grid: {n: [200], arch: [0.1], persistence: [0.95], beta_a: [0.5], beta_b: [0.5], test_tau: [auto]}
