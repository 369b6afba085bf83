"""Does one model really fit better than another? Golden's Discrepancy Risk Model Selection Test."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from drmst import geometry, weighted_chi2
    from drmst.adapters.registry import register_adapter
    from drmst.analysis.many import compare_many
    from drmst.analysis.planning import power
    from drmst.analysis.stability import subsamples, tau_sensitivity
    from drmst.api import compare
    from drmst.core.fit import Fit
    from drmst.core.status import ComparisonError, Status
    from drmst.models.criterion import Ridge
    from drmst.models.specifications import Custom, Nonlinear, Regression
    from drmst.results.comparison import Comparison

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
    "models.specifications": ["Custom", "Nonlinear", "Regression"],
    "api": ["compare"],
    "results.comparison": ["Comparison"],
    "core.fit": ["Fit"],
    "analysis.many": ["compare_many"],
    "models.criterion": ["Ridge"],
    "analysis.planning": ["power"],
    "analysis.stability": ["subsamples", "tau_sensitivity"],
    "core.status": ["ComparisonError", "Status"],
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'drmst' has no attribute {name!r}")
    home = next((module for module, names in _HOMES.items() if name in names), None)
    globals()[name] = getattr(import_module(f"drmst.{home}"), name) if home else import_module(f"drmst.{name}")
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
