"""Many models, and Holm's adjustment."""

import numpy as np
from pytest import approx
from samples import columns, mc_error, table
from statsmodels.stats.multitest import multipletests

import drmst
from drmst import compare

df = table()


def test_compare_many_adjusts_by_holm_on_common_rows():
    data = df.assign(v=df.v.mask(df.index == 3))
    ranking = drmst.compare_many({"x": "y ~ x", "z": "y ~ z", "v": "y ~ v", "both": "y ~ x + z"}, data=data)
    assert ranking.best_set == ["both"]
    assert ranking.table["pvalue_holm"].to_numpy() == approx(multipletests(ranking.table["pvalue"], method="holm")[1])
    assert ranking.pairs[0, 1].pvalue == approx(compare("y ~ x", "y ~ z", data=df.drop(3)).pvalue)
    assert [label.get_text() for label in ranking.plot().axes[0].get_yticklabels()] == ["both", "x", "z", "v"]
    assert "Holm" in ranking.summary()


def test_a_best_model_stays_in_the_set():
    data = columns((3000, 200))
    data["y"] = data["x"] + data["z"] + data["v"] + np.random.default_rng(5).normal(size=(3000, 200))
    beaten = drmst.compare_many(["y ~ x", "y ~ z", "y ~ v", "y ~ 1"], data=data).beaten
    assert beaten[:, :3].any(1).mean() <= 0.05 + mc_error(0.05, 3000)
    assert beaten[:, 3].mean() > 0.9


def test_holm_against_its_steps():
    losses = np.random.default_rng(0).normal(size=(4, 200, 50)) + 9 + np.array([0, 0, 0.3, 0.6])[:, None, None]
    ranking = drmst.compare_many(list(losses), method="diebold_mariano", tau=0, alpha=0.1)
    for r in range(200):
        pvalues = {pair: result.pvalue[r] for pair, result in ranking.pairs.items()}
        adjusted, largest, beaten = {}, 0, set()
        for step, pair in enumerate(sorted(pvalues, key=pvalues.get)):
            adjusted[pair] = largest = max(largest, min((6 - step) * pvalues[pair], 1))
            if largest < 0.1:
                beaten.add(max(pair, key=lambda model, r=r: losses[model, r].mean()))
        assert ranking.adjusted[r] == approx([adjusted[pair] for pair in pvalues])
        assert set(np.flatnonzero(ranking.beaten[r])) == beaten
