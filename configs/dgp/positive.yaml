about: y = exp(x / 2) e, with e lognormal with probability mix and gamma otherwise.
_target_: experiments.dgps.examples.Positive
pair: gamma_lognormal
grid: {n: [200], tau: [0], mix: [0, solve, 1]}
