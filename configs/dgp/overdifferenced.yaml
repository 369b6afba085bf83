about: Two forecasts whose errors are one series a step apart, which breaks assumption A12.
_target_: experiments.dgps.examples.Overdifferenced
pair: forecasts
grid: {n: [200], test_tau: [1]}
