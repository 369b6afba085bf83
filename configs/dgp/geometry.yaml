about: y = u . mean / sqrt(n) + e with n = p_e + d_a + d_b; x_a and x_b span two subspaces of u.
_target_: experiments.dgps.geometry.Geometry
pair: subspaces
grid: {angle: [pi/4], length: [4], p_e: [50], tau: [0], direction: [A, equal, B]}
