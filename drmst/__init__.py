"""Does one model really fit better than another? Golden's Discrepancy Risk Model Selection Test."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from drmst import geometry, weighted_chi2
    from drmst.adapters.registry import register_adapter
    from drmst.adapters.specifications import Custom, Nonlinear, Regression
    from drmst.api import compare
    from drmst.comparison import Comparison
    from drmst.fit import Fit
    from drmst.many import compare_many
    from drmst.models.criterion import Ridge
    from drmst.planning import power
    from drmst.stability import subsamples, tau_sensitivity
    from drmst.status import ComparisonError, Status

__version__ = "0.1.0"
__all__ = [
    "Comparison",
    "ComparisonError",
    "Custom",
    "Fit",
    "Nonlinear",
    "Regression",
    "Ridge",
    "Status",
    "compare",
    "compare_many",
    "geometry",
    "power",
    "register_adapter",
    "subsamples",
    "tau_sensitivity",
    "weighted_chi2",
]

# Names are loaded on first use, which keeps `import drmst` and `--help` instant.
_HOMES = {
    "adapters.registry": ["register_adapter"],
    "adapters.specifications": ["Custom", "Nonlinear", "Regression"],
    "api": ["compare"],
    "comparison": ["Comparison"],
    "fit": ["Fit"],
    "many": ["compare_many"],
    "models.criterion": ["Ridge"],
    "planning": ["power"],
    "stability": ["subsamples", "tau_sensitivity"],
    "status": ["ComparisonError", "Status"],
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'drmst' has no attribute {name!r}")
    home = next((module for module, names in _HOMES.items() if name in names), None)
    globals()[name] = getattr(import_module(f"drmst.{home}"), name) if home else import_module(f"drmst.{name}")
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
