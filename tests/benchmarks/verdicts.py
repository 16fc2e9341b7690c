"""How often `check_theory` fails a true claim or passes a false control, on Gaussian AR(1) processes.

python -m tests.benchmarks.verdicts [SEEDS] [full]

Without `full` it uses 600 replications at n = 500 and 5,000, which take a tenth of the default's time.
"""

import sys
from collections import Counter
from unittest.mock import patch

import tsdensity as tsd
from tests.benchmarks.measure import print_table

RESULTS = ("passed", "inconclusive", "not applicable", "failed")


def main(seeds, settings):
    rows = []
    for place, rho in enumerate((0, 0.5, 0.8, 0.9, 0.95)):
        claims, controls = Counter(), Counter()
        for seed in range(place * seeds, (place + 1) * seeds):
            verdicts = tsd.theory.check_theory(tsd.processes.AR(rho), rng=seed, **settings).verdicts
            claims.update(verdicts["result"][~verdicts["control"]])
            controls.update(verdicts["result"][verdicts["control"]])
            for row in verdicts[
                verdicts["result"] == verdicts["control"].map({True: "passed", False: "failed"})
            ].itertuples():
                print(f"ρ = {rho}, seed {seed}. {row.Index}: {row.finding}", file=sys.stderr)
        rows.append(
            [
                rho,
                *(claims[result] for result in RESULTS),
                controls["failed"],
                controls["inconclusive"],
                controls["passed"],
            ]
        )
    print_table(["ρ", *(f"Claims {r}" for r in RESULTS), "Controls failed", "Inconclusive", "Passed"], rows)


if __name__ == "__main__":
    with patch("tsdensity.theory.studies.checks._INTERVALS", 0):
        main(
            int(sys.argv[1]) if sys.argv[1:] else 20,
            {} if "full" in sys.argv else {"n": [500, 5000], "replications": 600},
        )
