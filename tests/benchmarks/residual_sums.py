"""The members' compiled likelihood against the general engine's weights, and the cost of a simulated step.

python -m tests.benchmarks.residual_sums
"""

import numpy as np
import pandas as pd

import tsdensity as tsd
from tests.benchmarks.measure import print_table, seconds
from tests.support import autoregression
from tsdensity.distributions.kernels import GAUSSIAN
from tsdensity.kde.neighbourhood import log_closeness, normalise
from tsdensity.kde.residuals.selection import Likelihood
from tsdensity.kde.transitions import Transitions

PATHS, STEPS = 10_240, 48


def load(days, steps_a_day):
    times = pd.date_range("2024-01-01", periods=days * steps_a_day, freq=pd.Timedelta(days=1) / steps_a_day)
    pattern = 20 * np.sin(np.arange(len(times)) * 2 * np.pi / steps_a_day) - 10 * (times.day_of_week > 4)
    return pd.Series(100 + pattern + autoregression(len(times), 0.9), times)


def simulation_seconds(fit, steps):
    return seconds(lambda: fit.simulate(steps, PATHS, rng=0))


def main():
    states = np.random.default_rng(0).standard_normal((1500, 5))
    likelihood = Likelihood(Transitions(autoregression(1500), states, np.arange(1500)), 0.01)
    compiled = seconds(lambda: likelihood(np.ones(8)))
    general = seconds(lambda: normalise(log_closeness(GAUSSIAN, states[:, None], states, np.ones(5))))
    rows = [
        ["General engine: the weights alone", f"{1e3 * general:.1f}"],
        ["Compiled: the likelihood and its gradient", f"{1e3 * compiled:.1f}"],
    ]
    print_table(["1,500 × 1,500 pairs, five variables", "CPU milliseconds"], rows)
    rows = []
    for days, steps_a_day in ((40, 48), (400, 48), (40, 288)):
        x = load(days, steps_a_day)
        default, member = tsd.AutoDensity().fit(x), tsd.ShearedDensity().fit(x)
        short, long = (simulation_seconds(member, steps) for steps in (STEPS, 3 * STEPS))
        step = 1e9 * (long - short) / (2 * STEPS * PATHS)
        rows.append([f"{days} days of {steps_a_day} steps", f"{simulation_seconds(default, STEPS):.2f}", f"{step:.0f}"])
    print_table(["Series", f"Default: CPU seconds for {STEPS} steps", "One member: ns for a step of a path"], rows)


if __name__ == "__main__":
    main()
