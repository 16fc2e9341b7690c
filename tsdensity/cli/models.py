"""The options that choose a model."""

from typing import Any

import click

import tsdensity
from tsdensity.cli.options import NumberList, option_group
from tsdensity.series.holidays import plain_holidays

MODELS = {
    "auto": "AutoDensity",
    "kernel": "TransitionDensity",
}
"""Each name that `--model` takes, and its class in the package. The first is the default."""


def _limit(text: str) -> float | None:
    return None if text.strip().lower() in ("", "none", "inf", "-inf") else float(text)


def build_model(
    model: str, bounds: tuple[float | None, ...] | None, holidays: tuple[str, ...], pretrained: str | None
) -> Any:
    """The model that the options describe."""
    if bounds is not None and len(bounds) != 2:
        raise click.UsageError("--bounds takes LOW,HIGH. Leave a side empty for no bound, as in --bounds 0,")
    days = holidays and plain_holidays([entry.strip() for text in holidays for entry in text.split(",")])
    options = {name: value for name, value in {"holidays": days, "pretrained": pretrained}.items() if value}
    if options and model != "auto":
        raise click.UsageError(f"--model {model} does not take --{next(iter(options))}. Drop one of them.")
    return getattr(tsdensity, MODELS[model])(bounds=bounds, **options)


model_options = option_group(
    "model",
    build_model,
    click.option(
        "--model",
        type=click.Choice(list(MODELS)),
        default=next(iter(MODELS)),
        show_default=True,
        help="The forecaster.",
    ),
    click.option(
        "--bounds",
        type=NumberList(_limit),
        metavar="LOW,HIGH",
        help="Limits that the series cannot pass. Leave a side empty for none: 0,",
    ),
    click.option(
        "--holidays",
        metavar="CODES",
        multiple=True,
        help="Countries, subdivisions, markets or dates, with commas between them: DE-BY,2024-11-29.",
    ),
    click.option(
        "--pretrained",
        metavar="NAME",
        help="Average with a Chronos model, such as amazon/chronos-2, or its folder. Needs the extra chronos.",
    ),
)
