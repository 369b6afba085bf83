"""What a family provides, and two ways to derive one family from another."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from drmst.formulas.design import Index
from drmst.models.index_loss import Data
from drmst.numerics.compiled import Array, Numbers
from drmst.numerics.jet import Jet, compose, variables

Curvatures = Mapping[tuple[int, int], Numbers]
Average = Callable[[Array], Array]  # the weighted mean over rows, keeping the axis


class Family:
    """A row's loss as a function of its indexes: first those with designs, then single parameters.

    A subclass sets `name` and `kind`, and defines `loss` and `start_indexes`. Their arrays are (replications, rows).
    Single parameters come from `extras`, named in angle brackets, which keeps them apart from any column's name.

    Attributes
    ----------
    name : str
        Its key in `FAMILIES`. Models are nested only within one name, unless `boundaries_to` says otherwise.
    kind : str
        As in `drmst.Fit`: usually "density" or "mass".
    support : str
        The responses that `outside_support` allows, in words.
    categorical : bool
        The response is a label, coded 0, 1, ...
    codes_response : bool
        Any distinct values will do as labels.
    has_zero_part : bool
        It takes a second design, for the zeros.
    is_linear : bool
        Least squares gives the estimate.
    normal_errors : bool
        The response itself is its mean plus normal noise, so an ARIMA model can contain it.
    trials : ndarray or None
        Of a binomial response.
    dispersion_index : Index or None
        The only single parameter, if there is just one.

    Examples
    --------
    >>> import numpy as np
    >>> import drmst
    >>> from drmst.extend import Family, variables
    >>> class LogCosh(Family):
    ...     name, kind = "log_cosh", "other"
    ...
    ...     def loss(self, data, indexes):
    ...         (centre,) = variables(indexes)
    ...         return np.log(np.cosh(data[0] - centre))
    ...
    ...     def start_indexes(self, data, average):
    ...         return [data[0]]
    >>> drmst.Regression("y ~ 1", LogCosh()).fit({"y": [1.0, 2.0, 3.0]}).params.round(2)
    array([2.])
    """

    name: str
    kind: str
    support = "finite numbers"
    categorical = False
    codes_response = False
    has_zero_part = False
    has_orthogonal_extras = False  # the single parameters are dispersions, whose estimates do not move the mean's
    can_draw = False
    is_linear = False
    normal_errors = False
    trials: Array | None = None
    dispersion_index: Index | None = None

    @property
    def stem(self) -> str:
        """The name of the family that this is a variant of: "negbin" for "negbin1"."""
        return re.split(r"[ (\d]", self.name)[0]

    def loss(self, data: Data, indexes: list[Array]) -> Jet:
        """Each row's loss without `constant`, differentiated by the indexes in their order."""
        raise NotImplementedError

    def start_indexes(self, data: Data, average: Average) -> list[Array]:
        """A rough value of each index that has a design, for every row."""
        raise NotImplementedError

    def start_extras(self, data: Data, index: Array, average: Average) -> list[Array]:
        """Starting values (r, 1) of the single parameters, given the first index. -inf marks an exact fit."""
        return []

    def draw(self, rng: np.random.Generator, indexes: list[Array]) -> Array:
        """A response for each row, if `can_draw`."""
        raise NotImplementedError

    def typical(self, y: Array, indexes: list[Array]) -> Array:
        """A response at which the first index has its expected curvature. `y` will do if that does not vary with it."""
        return y

    def steady_curvatures(self, y: Array, indexes: list[Array], observed: Curvatures) -> Curvatures:
        """The second derivatives by which to allow for refitting, without parts that only repeat a score."""
        if self.has_orthogonal_extras:
            return {(j, k): term for (j, k), term in observed.items() if j or not k}
        return observed

    def prepare(self, y: Array) -> Data:
        """The response, followed by anything derived from it that every evaluation needs."""
        return (y,)

    def constant(self, data: Data) -> Array | None:
        """The part of the loss that no parameter touches."""
        return None

    def outside_support(self, y: Array) -> Array | None:
        return None

    def extras(self, y: Array) -> list[Index]:
        return [self.dispersion_index] if self.dispersion_index else []

    def designs(self, y: Array, mean: Index, zero: Index | None) -> list[Index]:
        return [mean]

    def boundaries_to(self, smaller: Family) -> int | None:
        """How many parameters must go to a boundary to give `smaller`; None if it is not a special case."""
        return 0 if smaller.name == self.name else None

    def matching_indexes(
        self, smaller: Family, own: list[Index], theirs: list[Index]
    ) -> tuple[list[Index], list[Index]]:
        """Designs of this family, and those of `smaller` that each must span for the models to be nested."""
        return own, theirs

    def __call__(self, data: Data, indexes: Sequence[Jet]) -> Jet:
        """The loss at indexes that are themselves functions of something else."""
        return compose(self.loss(data, [index.value for index in indexes]), indexes)


@dataclass
class Derived(Family):
    """A family that keeps the response and the likelihood of its `base`."""

    base: Family
    name: str

    def __post_init__(self) -> None:
        self.kind, self.support, self.categorical = self.base.kind, self.base.support, self.base.categorical
        self.has_orthogonal_extras = self.base.has_orthogonal_extras
        self.trials = self.base.trials

    @property
    def stem(self) -> str:
        return self.base.stem

    def prepare(self, y: Array) -> Data:
        return self.base.prepare(y)

    def constant(self, data: Data) -> Array | None:
        return self.base.constant(data)

    def outside_support(self, y: Array) -> Array | None:
        return self.base.outside_support(y)

    def extras(self, y: Array) -> list[Index]:
        return self.base.extras(y)


@dataclass
class Relinked(Derived):
    """Another link: `convert` takes the linear index to the one that `base` uses."""

    convert: Callable[[Jet], Jet]

    def typical(self, y: Array, indexes: list[Array]) -> Array:
        return self.base.typical(y, [self.convert(Jet(indexes[0])).value])

    def loss(self, data: Data, indexes: list[Array]) -> Jet:
        linear, *extras = variables(indexes)
        return self.base(data, [self.convert(linear), *extras])


@dataclass
class FixedDispersion(Derived):
    dispersion: float

    def __post_init__(self) -> None:
        super().__post_init__()
        self.can_draw = self.base.can_draw

    def typical(self, y: Array, indexes: list[Array]) -> Array:
        return self.base.typical(y, indexes)

    def draw(self, rng: np.random.Generator, indexes: list[Array]) -> Array:
        return self.base.draw(rng, [*indexes, np.array(self.dispersion)])

    def loss(self, data: Data, indexes: list[Array]) -> Jet:
        return self.base(data, [*variables(indexes), Jet(np.full((1, 1), self.dispersion))])

    def extras(self, y: Array) -> list[Index]:
        return []
