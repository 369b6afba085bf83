about: y_t = e_t + theta_1 e_(t-1) + theta_2 e_(t-2).
_target_: experiments.dgps.examples.MovingAverage
pair: markov
grid: {n: [200], theta_1: [0.4], theta_2: [solve], test_tau: [4]}
