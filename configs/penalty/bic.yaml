about: p log(n) / 2n.
