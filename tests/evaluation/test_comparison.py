import numpy as np
import pytest
import scoringrules
import statsmodels.api as sm

import tsdensity as tsd
from tests.evaluation.cases import Fixed, noise
from tests.support import autoregression
from tsdensity.evaluation.comparison import comparison_findings

X = noise(400)


def record(model, x=X, start=2, **settings):
    return tsd.backtest(model, x, start, **settings)


def test_diebold_mariano_is_a_regression_on_a_constant_with_a_hac_variance():
    differences, width = 0.2 + autoregression(900), 39
    fit = sm.OLS(differences, np.ones(900)).fit(cov_type="HAC", cov_kwds={"maxlags": width - 1})
    expected = fit.tvalues.item() * np.sqrt(1 - width / 900 + (width / 900) ** 2 / 3)
    for unit in (1, 1e-200, 1e200):
        assert tsd.diebold_mariano(unit * differences, 0).statistic == pytest.approx(expected)


def test_diebold_mariano_says_when_it_is_undefined():
    assert "never varies" in tsd.diebold_mariano(X, X + 1).note
    assert "10 forecasts that do not overlap" in tsd.diebold_mariano(X, 0, horizon=50).note


def test_models_are_ranked_on_the_targets_that_they_share():
    records = {"biased": record(Fixed(1)), "right": record(Fixed(), start=100), "near": record(Fixed(std=1.02))}
    table = tsd.compare(records)
    assert table.index[-1] == "biased"
    assert table["rank"].tolist() == [1, 2, 3]
    assert (table["n"] == 300).all()
    assert table.loc["biased", "crps"] == pytest.approx(scoringrules.crps_normal(X[100:], 1.0, 1.0).mean())
    assert table.loc["biased", "pvalue"] < 1e-4
    against = tsd.compare(records, "log_score", reference="biased")
    assert against.loc["right", "difference"] == pytest.approx(np.mean(X[100:] - 0.5))
    assert "On log_score, biased loses to right, by more than chance (p < 0.001)." in comparison_findings(against)


def test_probabilities_and_densities_are_not_ranked_as_if_alike():
    x = noise(400, zero=0.5)
    records = {"atom": record(Fixed(zero=0.5), x), "smooth": record(Fixed(), x)}
    with pytest.raises(tsd.InputError, match="Rank by crps"):
        tsd.compare(records, "log_score")
    table = tsd.compare(records)
    assert table.index[0] == "atom"
    assert table["log_score"].isna().all()
    assert "not alike" in comparison_findings(table)[-1]
    assert tsd.compare({"atom": records["atom"], "less": record(Fixed(zero=0.1), x)}, "log_score").index[0] == "atom"


def test_an_infinite_loss_ranks_last_without_a_test():
    x = [*X, 30]
    table = tsd.compare(
        {"compact": record(tsd.TransitionDensity(kernel="uniform"), x, 380), "normal": record(Fixed(), x)}, "log_score"
    )
    assert table["note"].to_dict() == {"normal": "reference", "compact": "undefined: a loss is infinite"}


@pytest.mark.parametrize(
    ("other", "options", "message"),
    [
        (lambda: record(Fixed(), horizon=2), {}, "differ in horizon"),
        (lambda: record(Fixed(), 2 * X), {}, "different values"),
        (lambda: record(Fixed(), [*X, 1, 2], start=400), {}, "no target in common"),
        (Fixed, {}, "backtests by name"),
        (lambda: record(Fixed()), {"score": "coverage"}, "Unknown score"),
        (lambda: record(Fixed()), {"reference": "c"}, "no backtest called"),
        (lambda: record(Fixed(9)), {"score": "fissler_ziegel"}, "'b' is undefined"),
    ],
)
def test_what_cannot_be_compared_is_refused(other, options, message):
    with pytest.raises(tsd.InputError, match=message):
        tsd.compare({"a": record(Fixed()), "b": other()}, **options)
