"""Tables of docs/monte-carlo.md.

Name some parts as arguments to run only those.
"""

import sys

import numpy as np

import tsdensity as tsd
from tests.benchmarks.measure import print_table
from tsdensity.processes import (
    AR,
    ARMA,
    IID,
    FractionalGaussianNoise,
)

UNIT_AR = AR(0.5, 0.75**0.5)
MODE = [(0, 0)]


def shown(value, mcse, form=".2f"):
    return f"{value:{form}} ± {mcse:{form}}"


def ratios():
    rows = []
    known = tsd.TransitionDensity(bandwidth=tsd.PowerLaw(tsd.theory.optimal_bandwidth(UNIT_AR, 0, 1).a, scale=1))
    cases = {
        "AR(1), σ and ρ known": (UNIT_AR, known),
        "AR(1)": (UNIT_AR, None),
        "ARMA(0.5, 0.4)": (ARMA(0.5, 0.4), None),
    }
    for name, (process, model) in cases.items():
        study = tsd.monte_carlo(process, model, [500, 5_000, 50_000], MODE, 10_000, intervals=0, integrated=False)
        rows += [
            (
                name,
                f"{row.n:,}",
                shown(row.bias, row.bias_mcse, ".4f"),
                shown(1e4 * row.variance, 1e4 * row.variance_mcse),
                shown(row.bias / row.bias_theory, row.bias_mcse / abs(row.bias_theory)),
                *(shown(row.variance / v, row.variance_mcse / v) for v in (row.variance_lemma, row.variance_leading)),
            )
            for row in study.table.itertuples()
        ]
    print_table(
        ["Process", "n", "Bias", "Variance × 10⁴", "Bias / Lemma 1", "Variance / Lemma 2", "Variance / leading"], rows
    )


def printed_rule():
    rows = []
    for rho, process in {0: IID(), 0.5: UNIT_AR, 0.9: AR(0.9, 0.19**0.5)}.items():
        models = (tsd.TransitionDensity(bandwidth=tsd.PlugIn(printed=printed)) for printed in (False, True))
        right, wrong = (
            tsd.monte_carlo(process, model, 500, MODE, 10_000, intervals=0, integrated=True).table.iloc[0]
            for model in models
        )
        errors = (shown(1e3 * row.mise, 1e3 * row.mise_mcse) for row in (right, wrong))
        rows.append((rho, *errors, f"{wrong.mise / right.mise - 1:+.0%}"))
    print_table(["ρ", "Corrected rule, × 10³", "Printed rule, × 10³", "Change"], rows)


def long_memory():
    rows, points = [], [(1, 0), (-1, 0)]
    for hurst in (0.5, 0.8, 0.95):
        # Beside each is the Markov chain with the same f(y|z) and f(z), and so with the same theory.
        rho = 2 ** (2 * hurst - 1) - 1
        pair = {f"Fractional noise, H = {hurst}": FractionalGaussianNoise(hurst)}
        for name, process in (pair | {f"AR(1), ρ = {rho:.2f}": AR(rho, (1 - rho**2) ** 0.5)} if rho else pair).items():
            study = tsd.monte_carlo(process, None, [500, 5_000, 20_000], points, 1_000, intervals=0, integrated=False)
            table, pairs = study.table[study.table["y"] == 1], study.correlations()
            rate = study.rates().query("quantity == 'variance' and y == 1").iloc[0]
            rows.append(
                (
                    name,
                    ", ".join(f"{ratio:.1f}" for ratio in table["variance"] / table["variance_lemma"]),
                    shown(rate["rate"], rate["rate_mcse"]),
                    shown(pairs["correlation"].iloc[-1], pairs["correlation_mcse"].iloc[-1]),
                    study.verdicts()["result"]["Lemma 2"],
                )
            )
    print_table(["Process", "Variance / Lemma 2", "Variance's rate", "Correlation", "Lemma 2"], rows)


def span(coverage):
    return f"{100 * np.min(coverage):.1f} to {100 * np.max(coverage):.1f}"


def other_intervals(replications=300):
    from scipy.stats import norm

    y, p, z = np.linspace(-1.5, 2.5, 5), np.array([0.05, 0.25, 0.5, 0.75, 0.95]), 1.0
    grid, truth = np.linspace(-1.5, 2.5, 21), norm(z / 2)
    cases = {
        "Density, corrected": lambda fit: (fit.inference(y, z), truth.pdf(y)),
        "Density, bootstrap": lambda fit: (fit.inference(y, z, interval="bootstrap", draws=199), truth.pdf(y)),
        "Density, plain": lambda fit: (fit.inference(y, z, interval="plain"), truth.pdf(y)),
        "Distribution function": lambda fit: (fit.cdf_inference(y, z), truth.cdf(y)),
        "Quantiles": lambda fit: (fit.quantile_inference(p, z), truth.ppf(p)),
        "Density band, 21 values": lambda fit: (fit.inference(grid, z, band=True), truth.pdf(grid)),
        "Distribution band, 21 values": lambda fit: (fit.cdf_inference(grid, z, band=True), truth.cdf(grid)),
        "Mean": lambda fit: (fit.conditional_mean(y - 0.5), (y - 0.5) / 2),
        "Variance": lambda fit: (fit.conditional_variance(y - 0.5), 1),
        "Mean band, 21 states": lambda fit: (fit.conditional_mean(grid - 0.5, band=True), (grid - 0.5) / 2),
        "Variance band, 21 states": lambda fit: (fit.conditional_variance(grid - 0.5, band=True), 1),
    }
    fits = [
        tsd.TransitionDensity(bandwidth="plugin").fit(AR(0.5).simulate(2_001, seed)) for seed in range(replications)
    ]
    rows = []
    for name, case in cases.items():
        held = np.array([(table["lower"] <= true) & (true <= table["upper"]) for table, true in map(case, fits)])
        rows.append((name, f"{100 * held.all(axis=1).mean():.1f}" if "band" in name else span(held.mean(axis=0))))
    print_table(["Interval", "Coverage, %"], rows)


PARTS = {part.__name__: part for part in (ratios, printed_rule, long_memory, other_intervals)}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        print(f"\n{name}\n")
        PARTS[name]()
