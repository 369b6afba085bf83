# @package _global_
defaults: [nonnested, _self_]
about: The simulations behind `python -m experiments verify`.
only: [selection, calibration, bounds, bic_drift, controls]
studies:
  bounds:
    about: Theorems 3 to 5, on nulls with and without a variance, and on fixed alternatives.
    dgp: regression
    grid:
      n: &sizes [50, 100, 200, 400, 800, 1600, 3200, 6400]
      design:
        overlapping: {tau: 0}
        overlapping tau 3: {tau: 3}
        bounded tau 1: {tau: 1, innovations: uniform}
        skewed: {innovations: exponential}
        strictly non-nested: {pair: strict, beta_a: 0.6, beta_b: solve}
        degenerate: {beta_a: 0, beta_b: 0}
        degenerate tau 2: {tau: 2, beta_a: 0, beta_b: 0}
        nested heteroskedastic: {pair: nested, beta_b: 0, heteroskedasticity: 0.5}
        A better: {beta_a: 0.6, beta_b: 0.3}
        B better tau 3: {tau: 3, beta_a: 0.3, beta_b: 0.6}
        nested with an effect: {pair: nested, beta_b: 0.2}
    penalties: [none]
    figures:
      type1: {y: type1_rate, x: n, hue: design}
      type2: {y: type2_rate, x: n, hue: design}
      qq_stage_two: {kind: qq, hue: n, col: design, at: {n: [50, 400, 6400], design: [overlapping, overlapping tau 3, skewed]}}
      qq_stage_one:
        {kind: qq, stage: 1, hue: n, col: design,
         at: {n: [50, 400, 6400], design: [degenerate, degenerate tau 2, nested heteroskedastic]}}
  bic_drift:
    about: BIC with unequal sizes, whose bound is approached too slowly to see.
    dgp: regression
    grid: {n: [400, 1600, 6400], k_a: 4}
    penalties: [bic]
    figures:
      type1: {y: type1_rate, x: n}
  controls:
    about: Faults that the pass rules must catch, on 3-dependent rows.
    dgp: regression
    grid: {n: 3200, tau: 3, test_tau: [0, 3]}
    methods: [drmst, {name: mis-scaled, _target_: experiments.verification.controls.mis_scaled}]
    penalties: [none]
    figures:
      type1: {y: type1_rate, x: test_tau, hue: method}
