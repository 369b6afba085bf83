"""The families that can be asked for by name."""

from scipy import special

from drmst.core.messages import look_up
from drmst.core.status import ComparisonError
from drmst.models.families.base import Family
from drmst.models.families.categorical import Logit, Multinomial, Ordered, Probit
from drmst.models.families.continuous import Gamma, Gaussian, InverseGaussian, LeastSquares, Lognormal
from drmst.models.families.counts import NegativeBinomial, Poisson
from drmst.models.families.zeros import Hurdle, ZeroInflated

FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (
        Gaussian(),
        LeastSquares(),
        Lognormal(),
        Gamma(),
        InverseGaussian(),
        Logit(),
        Probit(),
        Multinomial(),
        Ordered(special.log_expit, special.logit, "ologit"),
        Ordered(special.log_ndtr, special.ndtri, "oprobit"),
        Poisson(),
        NegativeBinomial(),
        ZeroInflated(Poisson()),
        ZeroInflated(NegativeBinomial()),
        Hurdle(Poisson()),
        Hurdle(NegativeBinomial()),
    )
}
OTHER_NAMES = {"binomial": "logit", "normal": "gaussian", "ols": "gaussian", "linear": "gaussian", "nb": "negbin"}


def get_family(family: str | Family) -> Family:
    if isinstance(family, str) and family in OTHER_NAMES:
        raise ComparisonError(f"Unknown family {family!r}. Did you mean {OTHER_NAMES[family]!r}?")
    return family if isinstance(family, Family) else look_up(FAMILIES, family, "family")
