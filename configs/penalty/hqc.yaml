about: p log(log(n)) / n.
