import numpy as np
import pandas as pd
import pytest
from running import load

from experiments.cli import main
from experiments.commands.verify import report
from experiments.verification import golden, ratio_rule, rules


@pytest.fixture(scope="module")
def verified(tmp_path_factory):
    folder = tmp_path_factory.mktemp("verify")
    assert main(["verify", "replications=400", "seed=7", "n_jobs=1", f"output_dir={folder}"]) == 0
    return folder


@pytest.mark.xdist_group("verify")
def test_claims_hold_and_controls_are_caught(verified):
    table = pd.read_csv(verified / "verify.csv")
    verdicts = table["verdict"].value_counts()
    assert (verdicts["caught"], verdicts["not reproduced"], verdicts["reproduced"]) == (2, 2, 2)
    assert len(table) <= rules.CHECKS
    assert all(table["claim"].str.startswith(f"Theorem {k}").any() for k in range(1, 6))


@pytest.mark.xdist_group("verify")
def test_wrong_results_fail(verified):
    bounds, controls = load(verified, "bounds"), load(verified, "controls")
    wrong = bounds.assign(
        type1_rate_worst=bounds["type1_rate_worst"] + 0.15,
        type2_rate=bounds["type2_rate"] + 0.1,
        power=bounds["power"] - 0.1,
        difference_rejection_rate=bounds["difference_rejection_rate"] - 0.08,
        statistic_counts=bounds["statistic_counts"].roll(statistic_bin=4),
        variance_pvalue_counts=bounds["variance_pvalue_counts"].roll(pvalue_bin=20),
        variance_statistic_counts=bounds["variance_statistic_counts"] * 0
        + bounds["variance_statistic_counts"].isel(n=0, drop=True),
    )
    assert all(row.is_failure or row.verdict == "measured" for row in golden.bounds(wrong))
    sound = controls.assign(type1_rate_worst=0 * controls["type1_rate_worst"] + 0.05)
    assert report(list(golden.controls(sound)), "") == 1
    selection, calibration = load(verified, "selection"), load(verified, "calibration")
    shifted = (
        selection.assign(p_select_a=np.minimum(selection["p_select_a"] + 0.1, 1)),
        calibration.assign(c1_star=calibration["c1_star"] + 0.1),
    )
    assert all(row.is_failure for row in ratio_rule.simulation(*shifted))
