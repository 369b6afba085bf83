about: A binary y whose log odds are beta_a sum(x_a) / sqrt(k_a) + beta_b sum(x_b) / sqrt(k_b).
_target_: experiments.dgps.regression.Logistic
pair: logit
grid: {n: [200], tau: [0], beta_a: [0.5], beta_b: [0.5], k_a: [1], k_b: [1]}
