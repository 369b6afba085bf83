about: p / n.
