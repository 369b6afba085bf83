# @package _global_
about: Every method that applies, on the same data. Each null cell has a local alternative on both sides.
methods: [drmst, vuong, corrected, nondegenerate, diebold_mariano, clarke]
penalties: [none, bias]
solve_at: {shift: 0}
figures:
  league: {kind: league}
studies:
  linear:
    about: Gaussian models. Each size meets each law of the innovations at some n and tau, as in a Latin square.
    dgp: regression
    grid:
      design:
        n100 tau0 k1 exponential: {n: 100, tau: 0, k_a: 1, innovations: exponential}
        n100 tau0 k4 normal: {n: 100, tau: 0, k_a: 4, innovations: normal}
        n100 tau0 k9 t: {n: 100, tau: 0, k_a: 9, innovations: t}
        n100 tau0 k19 exponential: {n: 100, tau: 0, k_a: 19, innovations: exponential}
        n100 tau1 k1 normal: {n: 100, tau: 1, k_a: 1, innovations: normal}
        n100 tau1 k4 t: {n: 100, tau: 1, k_a: 4, innovations: t}
        n100 tau1 k9 exponential: {n: 100, tau: 1, k_a: 9, innovations: exponential}
        n100 tau1 k19 normal: {n: 100, tau: 1, k_a: 19, innovations: normal}
        n100 tau3 k1 t: {n: 100, tau: 3, k_a: 1, innovations: t}
        n100 tau3 k4 exponential: {n: 100, tau: 3, k_a: 4, innovations: exponential}
        n100 tau3 k9 normal: {n: 100, tau: 3, k_a: 9, innovations: normal}
        n100 tau3 k19 t: {n: 100, tau: 3, k_a: 19, innovations: t}
        n250 tau0 k1 t: {n: 250, tau: 0, k_a: 1, innovations: t}
        n250 tau0 k4 exponential: {n: 250, tau: 0, k_a: 4, innovations: exponential}
        n250 tau0 k9 normal: {n: 250, tau: 0, k_a: 9, innovations: normal}
        n250 tau0 k19 t: {n: 250, tau: 0, k_a: 19, innovations: t}
        n250 tau1 k1 exponential: {n: 250, tau: 1, k_a: 1, innovations: exponential}
        n250 tau1 k4 normal: {n: 250, tau: 1, k_a: 4, innovations: normal}
        n250 tau1 k9 t: {n: 250, tau: 1, k_a: 9, innovations: t}
        n250 tau1 k19 exponential: {n: 250, tau: 1, k_a: 19, innovations: exponential}
        n250 tau3 k1 normal: {n: 250, tau: 3, k_a: 1, innovations: normal}
        n250 tau3 k4 t: {n: 250, tau: 3, k_a: 4, innovations: t}
        n250 tau3 k9 exponential: {n: 250, tau: 3, k_a: 9, innovations: exponential}
        n250 tau3 k19 normal: {n: 250, tau: 3, k_a: 19, innovations: normal}
        n1000 tau0 k1 normal: {n: 1000, tau: 0, k_a: 1, innovations: normal}
        n1000 tau0 k4 t: {n: 1000, tau: 0, k_a: 4, innovations: t}
        n1000 tau0 k9 exponential: {n: 1000, tau: 0, k_a: 9, innovations: exponential}
        n1000 tau0 k19 normal: {n: 1000, tau: 0, k_a: 19, innovations: normal}
        n1000 tau1 k1 t: {n: 1000, tau: 1, k_a: 1, innovations: t}
        n1000 tau1 k4 exponential: {n: 1000, tau: 1, k_a: 4, innovations: exponential}
        n1000 tau1 k9 normal: {n: 1000, tau: 1, k_a: 9, innovations: normal}
        n1000 tau1 k19 t: {n: 1000, tau: 1, k_a: 19, innovations: t}
        n1000 tau3 k1 exponential: {n: 1000, tau: 3, k_a: 1, innovations: exponential}
        n1000 tau3 k4 normal: {n: 1000, tau: 3, k_a: 4, innovations: normal}
        n1000 tau3 k9 t: {n: 1000, tau: 3, k_a: 9, innovations: t}
        n1000 tau3 k19 exponential: {n: 1000, tau: 3, k_a: 19, innovations: exponential}
      beta:
        0: {beta_a: 0, beta_b: 0}
        0.1: {beta_a: 0.1, beta_b: 0.1}
        0.2: {beta_a: 0.2, beta_b: 0.2}
        0.3: {beta_a: 0.3, beta_b: 0.3}
        0.5: {beta_a: 0.5, beta_b: 0.5}
        1: {beta_a: 1, beta_b: 1}
        3: {beta_a: 3, beta_b: 3}
      shift: &both_sides [-3, 0, 3]
  logit:
    about: Logit models, with H0 solved for.
    dgp: logistic
    grid:
      n: [100, 250, 1000]
      design:
        tau0 k1 normal: {tau: 0, k_a: 1, innovations: normal}
        tau0 k4 exponential: {tau: 0, k_a: 4, innovations: exponential}
        tau1 k9 t: {tau: 1, k_a: 9, innovations: t}
        tau3 k1 exponential: {tau: 3, k_a: 1, innovations: exponential}
      beta_a: [0.3, 1, 3]
      beta_b: solve
      shift: *both_sides
  nested:
    about: Nested Gaussian models. Only the larger, B, can be the better one.
    dgp: regression
    pair: nested
    methods: [drmst, vuong, corrected, nondegenerate, robust_lr, auto]
    grid:
      n: [100, 250, 1000]
      tau: [0, 1, 3]
      k_b: [1, 4, 9]
      heteroskedasticity: [0, 0.8]
      beta_b: 0
      shift: [0, 3]
  ratio:
    about: The ratio rule where its assumptions hold. It always selects, so its Type 1 rate is 1 by design.
    dgp: regression
    methods: [drmst, corrected, ratio]
    penalties: [bias]
    grid:
      n: 100
      k_a: 4
      shift: *both_sides
