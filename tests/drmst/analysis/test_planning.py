"""Power at another sample size."""

import numpy as np
import pytest
from pytest import approx
from samples import mc_error, regression_data

import drmst
from drmst import compare


@pytest.mark.parametrize(
    ("b", "betas", "options"),
    [
        ("y ~ z", (0.6, 0.4), {}),
        ("y ~ z", (0.4, 0.6), {"method": "drmst", "tau": 2}),
        ("y ~ z", (0.6, 0.4), {"penalty": "bic"}),
        ("y ~ z", (0.3, 0), {"method": "vuong"}),
        ("y ~ z", (0.5, 0.2), {"method": "nondegenerate"}),
        ("y ~ z", (0.6, 0.4), {"method": "diebold_mariano"}),
        ("y ~ x + z", (0.5, 0.12), {}),
    ],
)
def test_power_against_simulation(b, betas, options):
    rng, shared = np.random.default_rng(0), {"k": 2, "tau": options.get("tau", 0)}
    pilot = {name: column[0] for name, column in regression_data(rng, 1, 1_000_000, *betas, **shared).items()}
    result = compare("y ~ x", b, data=pilot, **options)
    n = drmst.power(result, target=0.7)
    assert drmst.power(result, n - 1) < 0.7 <= drmst.power(result, n)
    simulated = compare("y ~ x", b, data=regression_data(rng, 2000, n, *betas, **shared), **options)
    # 0.03 allows for the pilot's error in the gap, and for the approximation.
    assert np.mean(simulated.decision == result.decision) == approx(0.7, abs=0.03 + mc_error(0.7, 2000))
