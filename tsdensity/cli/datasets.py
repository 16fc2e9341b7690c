"""`tsdensity datasets`."""

import click

from tsdensity.cli.messages import note
from tsdensity.cli.outputs import Output, output_options
from tsdensity.datasets import catalogue, load


@click.command()
@click.argument("dataset", metavar="[NAME]", required=False)
@output_options
def datasets(dataset: str | None, output: Output) -> None:
    """List the bundled data sets, or print the one called NAME with its source and licence."""
    entries = catalogue()
    if dataset is None:
        output.write(entries.drop(columns=["source", "licence"]) if output.format == "table" else entries)
        return
    series, entry = load(dataset), entries.loc[dataset]
    note(f"{entry['description']}. Source: {entry['source']}. Licence: {entry['licence']}.")
    output.write(series.to_frame())
