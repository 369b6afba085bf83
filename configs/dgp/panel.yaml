about: The regression on unequal clusters, with a set correlation within them and any shocks common to a date.
_target_: experiments.dgps.panel.Panel
pair: linear
grid: {n: [600], clusters: [30], spread: [1], correlation: [0.5], beta_a: [0.5], beta_b: [0.5]}
