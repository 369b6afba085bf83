# @package _global_
about: The examples of Golden's paper, each at a point where H0 holds and at alternatives on both sides.
studies:
  squared_line:
    about: A line against (m x + b)^2.
    dgp:
      _target_: experiments.dgps.examples.Curve
      mean: (1 - mix) * (2 + 1.6*x) + mix * (0.7*x + 1.2)**2
      innovations: uniform
    pair: squared_line
    grid: {n: &sizes [100, 1000], tau: &lags [0, 1], mix: &around [solve-0.3, solve-0.1, solve, solve+0.1, solve+0.3]}
    figures: &along_mix
      select_a: {y: p_select_a, x: mix, against: risk_gap, hue: n, col: tau}
      select_b: {y: p_select_b, x: mix, against: risk_gap, hue: n, col: tau}
  powers:
    about: x^2 against x^4.
    dgp:
      _target_: experiments.dgps.examples.Curve
      mean: (1 - mix) * 2 * x**2 + mix * 0.6 * x**4
      innovations: uniform
    pair: powers
    grid: {n: *sizes, tau: *lags, mix: *around}
    figures: *along_mix
  two_minima:
    about: Two local minima of sin(a x) + 2 cos(b x).
    dgp:
      _target_: experiments.dgps.examples.Curve
      mean: sin(x) + 2 * (1 - mix) * cos(x) + 2 * mix * cos(3*x)
      innovations: uniform
      spread: 2
    pair: two_minima
    grid: {n: *sizes, tau: *lags, mix: [solve-0.1, solve-0.03, solve, solve+0.03, solve+0.1]}
    figures: *along_mix
  gamma_lognormal:
    about: Gamma against lognormal.
    dgp: positive
    grid: {n: *sizes, tau: *lags, mix: [0, solve-0.1, solve, solve+0.2, 1]}
    figures: *along_mix
  logistic:
    about: Logit on three skewed regressors against on one.
    dgp: logistic
    grid:
      n: *sizes
      tau: *lags
      innovations: exponential
      k_a: 3
      beta_a: 1
      beta_b: &either_side [solve-0.5, solve-0.2, solve, solve+0.2, solve+0.5]
    figures: &along_beta
      select_a: {y: p_select_a, x: beta_b, against: risk_gap, hue: n, col: tau}
      select_b: {y: p_select_b, x: beta_b, against: risk_gap, hue: n, col: tau}
  multinomial:
    about: Multinomial logit on one regressor against on another.
    dgp: categories
    grid: {n: *sizes, tau: *lags, beta_b: *either_side}
    figures: *along_beta
  markov:
    about: Markov models of order 1 and 2 for a moving average. Two lags of a 2-dependent series make tau = 4.
    dgp: moving_average
    grid: {n: *sizes, test_tau: 4, theta_1: 0.3, theta_2: [solve-0.3, solve-0.1, solve, solve+0.1, solve+0.3]}
    figures:
      select_a: {y: p_select_a, x: theta_2, against: risk_gap, hue: n}
      select_b: {y: p_select_b, x: theta_2, against: risk_gap, hue: n}
