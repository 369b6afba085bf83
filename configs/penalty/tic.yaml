about: tr(A^-1 B) / n.
