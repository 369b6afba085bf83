about: tr(A^-1 B) / 2n, the amount by which the fitted loss understates the risk.
