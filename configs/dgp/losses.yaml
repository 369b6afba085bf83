about: Two series, or their squares, as out-of-sample losses.
_target_: experiments.dgps.losses.Losses
pair: losses
grid: {n: [200], tau: [0], shift: [0, 3]}
