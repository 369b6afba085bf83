about: The columns loss_a and loss_b, as plain losses.
a: {_target_: experiments.dgps.losses.Column, name: loss_a}
b: {_target_: experiments.dgps.losses.Column, name: loss_b}
