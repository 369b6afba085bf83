"""All that is needed to add a family, a method or a penalty. docs/architecture.md has an example of each.

An instance of a `Family` can be passed as `family=`, and a `Method` to `evaluate`. An entry in `FAMILIES`, `METHODS`
or `PENALTIES` makes it available by name.
"""

from drmst.inference.contrast import Contrast
from drmst.inference.methods import METHODS
from drmst.inference.outcome import Expansion, Method, Options, Outcome, normal_pvalue
from drmst.inference.penalties import PENALTIES, NamedPenalty
from drmst.models.families import FAMILIES
from drmst.models.families.base import Family
from drmst.models.families.continuous import Positive
from drmst.numerics.jet import Jet, variables
from drmst.results.comparison import evaluate

__all__ = [
    "FAMILIES",
    "METHODS",
    "PENALTIES",
    "Contrast",
    "Expansion",
    "Family",
    "Jet",
    "Method",
    "NamedPenalty",
    "Options",
    "Outcome",
    "Positive",
    "evaluate",
    "normal_pvalue",
    "variables",
]
