import numpy as np
import pandas as pd
import pytest

import tsdensity as tsd

DAYS = pd.date_range("2023-01-02", periods=210)
FIT = tsd.LevelDensity().fit(
    pd.Series(50 + 7 * (DAYS.day_of_week == 5) + np.random.default_rng(0).normal(0, 0.2, 210), DAYS)
)


def test_a_bar_spans_each_effect():
    ax = FIT.plot_effects()
    assert ax.get_yticklabels()[-1].get_text() == "day of the week"
    assert (ax.patches[-1].get_x(), ax.patches[-1].get_width()) == pytest.approx((-1, 7), abs=0.3)


def test_one_effect_is_drawn_over_two_cycles():
    line = FIT.plot_effects(effect="day of the week").lines[1]
    assert line.get_ydata() == pytest.approx(np.where(DAYS.day_of_week[-15:] == 5, 6, -1), abs=0.3)
    with pytest.raises(tsd.InputError, match="It has: day of the week"):
        FIT.plot_effects(effect="weekday")


def test_a_regressors_effect_is_drawn_against_its_values():
    rng = np.random.default_rng(0)
    known = pd.DataFrame({"price": rng.uniform(1, 3, 300), "offer": rng.choice(["none", "$big$"], 300)})
    x = 10 * (known["offer"] == "$big$") - 5 * known["price"] + rng.normal(0, 0.3, 300)
    fit = tsd.FilteredDensity().fit(x, known_exog=known)
    dots = fit.plot_effects(effect="price").lines[1]
    assert np.polyfit(*dots.get_data(), 1)[0] == pytest.approx(-5, abs=0.15)
    ax = fit.plot_effects(effect="offer")
    places, effects = ax.lines[1].get_data()
    plain = [tick.get_text() for tick in ax.get_xticklabels()].index("none")
    assert effects[places != plain].mean() - effects[places == plain].mean() == pytest.approx(10, abs=0.15)


def test_names_of_regressors_and_levels_stay_text():
    rng = np.random.default_rng(0)
    known = pd.DataFrame({"$^$ off": rng.choice(["$_$", "none"], 100)})
    fit = tsd.LevelDensity().fit(5 * (known["$^$ off"] == "none") + rng.standard_normal(100), known_exog=known)
    for ax, name in ((fit.plot_effects(), "$^$ off"), (fit.plot_effects(effect="$^$ off"), "$_$")):
        ax.figure.canvas.draw()  # As formulas, these would not parse.
        assert name in [tick.get_text() for tick in (*ax.get_xticklabels(), *ax.get_yticklabels())]
