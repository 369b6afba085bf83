"""From a GLM's linear index under statsmodels' link to that under our family's own."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from drmst.numerics.jet import Jet

# The mean as a function of the linear index, by the link's class.
INVERSE_LINKS: dict[str, Callable[..., Jet]] = {
    "log": np.exp,
    "identity": lambda index: index,
    "inversepower": np.reciprocal,
    "inversesquared": lambda index: index**-0.5,
    "sqrt": np.square,
    "logit": special.expit,
    "probit": special.ndtr,
    "cloglog": lambda index: -np.expm1(-np.exp(index)),
    "loglog": lambda index: np.exp(-np.exp(-index)),
    "cauchy": lambda index: np.arctan(index) / np.pi + 0.5,
    "logc": lambda index: -np.expm1(index),
}
# Log odds that stay finite where the probability itself rounds to 1.
LOG_ODDS: dict[str, Callable[..., Jet]] = {
    "probit": lambda index: special.log_ndtr(index) - special.log_ndtr(-index),
    "cloglog": lambda index: np.exp(index) + np.log(-np.expm1(-np.exp(index))),
    "loglog": lambda index: -LOG_ODDS["cloglog"](-index),
}
OUR_LINKS: dict[str, Callable[..., Jet]] = {
    "identity": lambda mean: mean,
    "log": np.log,
    "logit": lambda mean: np.log(mean) - np.log1p(-mean),
}


@dataclass(frozen=True)
class Conversion:
    theirs: str | float  # a link's name, or its power
    ours: str

    def __call__(self, index: Jet) -> Jet:
        if not isinstance(self.theirs, str):
            return OUR_LINKS[self.ours](index ** (1 / self.theirs))
        if self.ours == "logit" and self.theirs in LOG_ODDS:
            return LOG_ODDS[self.theirs](index)
        return OUR_LINKS[self.ours](INVERSE_LINKS[self.theirs](index))
