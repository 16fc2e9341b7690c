"""`tsdensity montecarlo`."""

import json
import textwrap
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click
import pandas as pd

from tsdensity import processes
from tsdensity._util.checks import MAX_REPLICATIONS, check_count
from tsdensity._util.errors import InputError
from tsdensity.cli.options import NumberList, option_group
from tsdensity.cli.outputs import Output, output_options
from tsdensity.cli.pictures import Pictures, picture_options
from tsdensity.distributions.kernels import KERNELS
from tsdensity.io.table_formats import as_json
from tsdensity.kde.bandwidth import Bandwidth
from tsdensity.kde.weights import METHODS
from tsdensity.models.transition.model import TransitionDensity
from tsdensity.plots.study_overview import plot_study
from tsdensity.report.study import study_page
from tsdensity.theory.studies.checks import REPLICATIONS, SIZES, TheoryCheck, check_theory
from tsdensity.theory.studies.latex import as_latex
from tsdensity.theory.studies.running import monte_carlo
from tsdensity.theory.studies.study import TABLES, Study
from tsdensity.theory.targets import TARGETS

PROCESSES: dict[str, Callable[..., Any]] = {
    "ar": lambda *coefficients: processes.AR(coefficients) if coefficients else processes.AR(0.5, 0.75**0.5),
    "ar_t": lambda coefficient=0.5, df=5: processes.AR(coefficient, df=df),
    "iid": lambda: processes.IID(),
    "arma": lambda ar=0.5, ma=0.4: processes.ARMA(ar, ma),
    "threshold": lambda below=0.6, above=-0.4, threshold=0: processes.ThresholdAR(below, above, threshold),
    "arch": processes.ARCH,
    "garch": processes.GARCH,
    "sv": processes.StochasticVolatility,
    "cir": processes.CoxIngersollRoss,
    "copula": processes.GaussianCopula,
    "var": lambda a=0.5, b=0.2, c=0.1, d=0.6: processes.VAR([[a, b], [c, d]]),
    "fgn": processes.FractionalGaussianNoise,
}


def _process(process: str, parameters: tuple[float, ...] | None) -> Any:
    try:
        return PROCESSES[process](*parameters or ())
    except TypeError:
        raise InputError(f"--parameters has too many values for --process {process}. Leave some out.") from None


def _model(
    bandwidth: str | None, method: str | None, lags: int | None, kernel: str, is_next_density: bool
) -> TransitionDensity | None:
    """The model to study, or None for the standard checks, which choose their own."""
    if bandwidth is None and method is None and lags is None and is_next_density:
        return None
    try:
        width = float(bandwidth or "")
    except ValueError:
        width = None
    chosen = bandwidth or "plugin" if width is None else Bandwidth(width)
    return TransitionDensity(1 if lags is None else lags, kernel, method or "nw", chosen)


def _settings(
    sizes: tuple[int, ...],
    point: tuple[tuple[float, ...], ...],
    replications: int,
    seed: int,
    jobs: int | None,
    checkpoint: Path | None,
) -> dict[str, Any]:
    count = check_count("--replications", replications, MAX_REPLICATIONS, least=2)
    return {
        "n": sizes,
        "points": point or None,
        "replications": count,
        "rng": seed,
        "n_jobs": jobs,
        "checkpoint": checkpoint,
    }


_process_options = option_group(
    "process",
    _process,
    click.option(
        "--process", type=click.Choice(list(PROCESSES)), default="ar", show_default=True, help="What to simulate."
    ),
    click.option("--parameters", type=NumberList(), help="The process's parameters in order, such as 0.9 for ar."),
)
_study_options = option_group(
    "settings",
    _settings,
    click.option(
        "-n",
        "--n",
        "sizes",
        type=NumberList(int),
        default=",".join(map(str, SIZES)),
        show_default=True,
        help="Numbers of transitions.",
    ),
    click.option(
        "--point", type=NumberList(), multiple=True, metavar="Y,Z", help="Where to estimate; repeat it for more."
    ),
    click.option("-r", "--replications", type=int, default=REPLICATIONS, show_default=True, help="Series for each n."),
    click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Seeds the simulations."),
    click.option("-j", "--jobs", type=int, help="How many processes; -1 is all cores.  [default: 1]"),
    click.option(
        "--checkpoint",
        type=click.Path(path_type=Path),
        help="Keep finished work here and resume from it: a folder for the checks, a file for one study.",
    ),
)


def _table(result: TheoryCheck | Study, name: str) -> pd.DataFrame:
    """A table whose first column is its index, as `Output` takes it."""
    if isinstance(result, Study):
        frame = TABLES[name](result)
    elif name == "verdicts":
        frame = result.verdicts.reset_index()
    else:
        frame = result.stacked(TABLES[name])
    return frame.set_index(frame.columns[0])


def _as_text(result: TheoryCheck | Study) -> str:
    points = [textwrap.fill(line, 78, initial_indent="- ", subsequent_indent="  ") for line in result.findings()]
    return "\n".join([replace(result.summary(), notes=()).as_text(), *points, ""])


def _as_json(result: TheoryCheck | Study) -> str:
    tables = {name: json.loads(as_json(_table(result, name))) for name in ("verdicts", "table")}
    return json.dumps(tables | {"findings": result.findings()}, indent=2) + "\n"


@click.command()
@_process_options
@_study_options
@click.option("--kernel", type=click.Choice(list(KERNELS)), default="gaussian", show_default=True, help="The kernel.")
@click.option(
    "--bandwidth", metavar="RULE|NUMBER", help="Study one estimator, with this rule, such as plugin, or a = b = c."
)
@click.option("--method", type=click.Choice(list(METHODS)), help="Study one estimator, with these weights.")
@click.option("--lags", type=int, help="Study one estimator, with this many lags.")
@click.option(
    "--target",
    type=click.Choice(list(TARGETS)),
    default="density",
    show_default=True,
    help="What that estimator estimates. For a quantile or the shortfall, a --point is LEVEL,Z.",
)
@click.option("--horizon", type=int, default=1, show_default=True, help="How many steps after the state it looks.")
@click.option("--table", type=click.Choice(list(TABLES)), help="Write this one table, not the report.")
@click.option("--latex", is_flag=True, help="Write the table as LaTeX. An --output that ends in .tex implies it.")
@picture_options
@output_options
def montecarlo(
    process: Any,
    settings: dict[str, Any],
    output: Output,
    pictures: Pictures,
    kernel: str,
    bandwidth: str | None,
    method: str | None,
    lags: int | None,
    target: str,
    horizon: int,
    table: str | None,
    latex: bool,
) -> None:
    """Check the asymptotic theory by simulation.

    With no options it checks Lemma 1 (bias), Lemma 2 (variance) and Theorem 3 (the limit law) of Chen, Linton and
    Robinson (2001) in the equal and the Roussas case, and shows that false claims are rejected. With --bandwidth,
    --method, --lags, --target or --horizon it studies that one estimator instead.
    """
    model = _model(bandwidth, method, lags, kernel, target == "density" and horizon == 1)
    if table == "rates" and len(set(settings["n"])) < 2:
        raise InputError("--table rates needs at least two sample sizes. Give --n a list.")
    for option, path in {"--output": output.path, "--plot": pictures.plot, "--report": pictures.report}.items():
        if path and settings["checkpoint"] and path.resolve() == settings["checkpoint"].resolve():
            raise InputError(f"{option} and --checkpoint have the same name. Give each its own.")
    result = (
        check_theory(process, kernel=kernel, **settings)
        if model is None
        else monte_carlo(process, model, target=target, horizon=horizon, **settings)
    )
    chosen = table or ("verdicts" if model is None else "table")
    if latex or (output.format == "table" and output.path and output.path.suffix.lower() == ".tex"):
        output.write_text(
            result.to_latex(table=chosen)
            if isinstance(result, Study)
            else as_latex(_table(result, chosen).reset_index())
        )
    elif table is not None or output.format == "csv":
        output.write(_table(result, chosen))
    else:
        output.write_text(_as_json(result) if output.format == "json" else _as_text(result))
    pictures.write(partial(plot_study, result), partial(study_page, result))
