"""Any smooth Python loss."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from drmst.core.fit import Fit, as_numbers
from drmst.core.messages import name_positions
from drmst.core.rows import AboutRows
from drmst.core.status import ComparisonError, NotBatchable
from drmst.formulas.expressions import Need
from drmst.formulas.sample import Sample
from drmst.models.criterion import Regulariser
from drmst.models.numerical import fit_function
from drmst.models.specifications.base import Bounds, Specification, is_table, parameter_space
from drmst.numerics.compiled import Array

RowFunction = Callable[[Any, Any], ArrayLike]  # of the parameters and the data, whose types the user chooses


@dataclass
class Custom(Specification):
    """A model given by any smooth loss, written in Python.

    The fit is the minimum that lies downhill from `start`, so a loss with several needs a start near the right one.

    Parameters
    ----------
    loss : callable
        ``loss(params, data)`` returns each row's loss. `params` is an array, or a dict if `start` is one.
    start : dict of str to float, or sequence of float
        Where the search starts.
    score, hessian : callable, optional
        Called like `loss`, they return each row's gradient (n, p) and the Hessian of the mean loss (p, p), and are
        checked against the loss. Without them the derivatives are numerical, and accurate to 1e-6.
    bounds : dict or sequence of (lower, upper), optional
        By name, or one for each parameter. None leaves a side open.
    kind : str
        ``"density"`` or ``"mass"`` for a negative log-likelihood, ``"squared_error"`` or ``"other"``. State it to
        have meaningless comparisons refused.
    regulariser : Ridge or callable, optional
        A penalty that is minimised with the mean loss. A function gets the parameters by name, and n.
    batched : bool
        Whether the functions take r data sets at once. Then `data` is a mapping of arrays (r, n), each parameter
        arrives with shape (r, 1), and what is returned gains the axis r.
    name : str, optional
        What results call the model. By default the name of `loss`.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> import drmst
    >>> rng = np.random.default_rng(0)
    >>> df = pd.DataFrame(rng.normal(size=(400, 3)), columns=["x", "z", "e"])
    >>> df["y"] = df.x + df.e
    >>> def log_cosh(column):
    ...     def loss(p, data):
    ...         return np.log(np.cosh(data.y - p["a"] - p["b"] * data[column]))
    ...
    ...     return drmst.Custom(loss, start={"a": 0, "b": 0}, kind="other", name=column)
    >>> drmst.compare(log_cosh("x"), log_cosh("z"), data=df).decision
    'A'
    """

    loss: RowFunction
    _: KW_ONLY
    start: Mapping[str, float] | Sequence[float]
    score: RowFunction | None = None
    hessian: RowFunction | None = None
    bounds: Bounds | Sequence[tuple[float | None, float | None]] | None = None
    kind: str = "unstated"
    regulariser: Regulariser | None = None
    batched: bool = False
    name: str | None = None
    needs: set[Need] = field(default_factory=set, init=False, repr=False)

    def __post_init__(self) -> None:
        start, bounds = self.start, self.bounds
        if not isinstance(start, Mapping):
            start = {f"theta{j}": value for j, value in enumerate(np.ravel(start))}
        if bounds is not None and not isinstance(bounds, Mapping):
            if len(bounds) != len(start):
                raise ComparisonError(f"bounds needs a (lower, upper) pair for each of the {len(start)} parameters.")
            bounds = dict(zip(start, bounds, strict=True))
        self._start, self._bounds = parameter_space(start, bounds)

    def fit(self, data: Any) -> Fit:
        return super().fit(data) if is_table(data) else self._fit(data, (), {})

    def fit_sample(self, sample: Sample) -> Fit:
        if len(sample.shape) > 1 and not self.batched:
            raise NotBatchable("To fit a Custom loss to a batch of data sets, write it for one and pass batched=True.")
        return self._fit(sample.data, sample.shape[:-1], sample.description)

    def _fit(self, data: object, batch_shape: tuple[int, ...], description: AboutRows) -> Fit:
        functions = [
            part and partial(self._call, part, data, batch_shape) for part in (self.loss, self.score, self.hessian)
        ]
        start = np.tile(list(self._start.values()), (int(np.prod(batch_shape)), 1))
        with np.errstate(all="ignore"):
            first = self._call(self.loss, data, batch_shape, start)
        index = description.get("index")
        if first.ndim != 2 or (index is not None and first.shape[1] != len(index)):
            raise ComparisonError(
                "A Custom loss must return one value for each row of the data that it is given, not shape "
                f"{first.shape[1:]}."
            )
        if not batch_shape and (bad := np.flatnonzero(~np.isfinite(first))).size:
            raise ComparisonError(
                "The Custom loss is infinite or missing at its start in "
                f"{name_positions(bad, index)}. "
                "Drop rows with missing values from the data, or choose another start."
            )
        lower, upper = np.array([self._bounds.get(name, (-np.inf, np.inf)) for name in self._start]).T
        return fit_function(
            *functions,  # type: ignore[arg-type]
            start=start,
            names=tuple(self._start),
            batch_shape=batch_shape,
            bounds=(lower, upper) if self._bounds else None,
            regulariser=self.regulariser,
            kind=self.kind,
            name=self.name or getattr(self.loss, "__name__", "").strip("<>").replace("lambda", "") or None,
            **description,
        )

    def _call(self, function: RowFunction, data: object, batch_shape: tuple[int, ...], params: Array) -> Array:
        values = params.T.reshape(-1, *batch_shape, 1) if batch_shape else params[0].copy()
        named = dict(zip(self._start, values, strict=True)) if isinstance(self.start, Mapping) else values
        out = as_numbers(function(named, data), "What a Custom function returns")
        return out.reshape(len(params), *out.shape[len(batch_shape) :])
