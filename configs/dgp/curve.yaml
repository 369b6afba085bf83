about: y = mean + e, where mean is an expression in x and mix.
_target_: experiments.dgps.examples.Curve
pair: powers
grid: {n: [200], tau: [0], mix: [0, solve, 1], innovations: [uniform]}
