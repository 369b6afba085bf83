about: Three categories, with log odds beta_a x_a + beta_b x_b / 2 and beta_b x_b against the first.
_target_: experiments.dgps.examples.Categories
pair: multinomial
grid: {n: [200], tau: [0], beta_a: [1], beta_b: [solve]}
