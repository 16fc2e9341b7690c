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
