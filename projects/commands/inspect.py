"""`localid inspect`, and the options of every command that reads logs."""

import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import numpy as np

from engine.data.log import Log
from engine.errors import Problem
from projects.importers import ImportSettings, read_log


def import_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add --sample-time and --read, and hand them to the command as `import_settings`."""

    @click.option(
        "--sample-time",
        metavar="SECONDS",
        help="Seconds from one row to the next. Replaces the times in the log, if it has any.",
    )
    @click.option(
        "--read",
        metavar="KEY=VALUE",
        multiple=True,
        help=f"Overrule a guess of the importer. Keys: {', '.join(ImportSettings.declarations())}.",
    )
    @functools.wraps(command)
    def with_settings(
        *args: Any, sample_time: str | None, read: tuple[str, ...], **rest: Any
    ) -> None:
        given = {} if sample_time is None else {"sample_time": sample_time}
        for pair in read:
            key, equals, value = pair.partition("=")
            if not equals:
                raise Problem(f"--read takes KEY=VALUE, not '{pair}'.")
            given[key.strip().replace("-", "_")] = value
        command(*args, import_settings=ImportSettings.parse(given), **rest)

    return with_settings


@click.command()
@click.argument("path", metavar="LOG", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
@import_options
def inspect(path: Path, as_json: bool, import_settings: ImportSettings) -> None:
    """Show what the importer reads in a file."""
    log = read_log(path, import_settings)
    for note in log.notes:
        click.echo(note, err=True)
    channels = _summaries(log)
    if as_json:
        click.echo(json.dumps({"sample_time": log.sample_time, "channels": channels}, indent=2))
        return
    missing = "not in the file; give it with --sample-time"
    click.echo(f"Sample time: {f'{log.sample_time:g} s' if log.sample_time else missing}")
    rows = [["Channel", "Unit", "Rows", "First", "Last"]]
    rows += [[f"{v:.9g}" if isinstance(v, float) else str(v) for v in c.values()] for c in channels]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, "<<>>>", widths, strict=True)
        click.echo("  ".join(f"{cell:{side}{width}}" for cell, side, width in cells))


def _summaries(log: Log) -> list[dict[str, str | int | float | None]]:
    summaries: list[dict[str, str | int | float | None]] = []
    for channel, column in zip(log.channels, log.values.T, strict=True):
        known = column[np.isfinite(column)]
        first, last = (float(known[0]), float(known[-1])) if len(known) else (None, None)
        summaries.append(
            {
                "name": channel.name,
                "unit": channel.unit,
                "rows": len(known),
                "first": first,
                "last": last,
            }
        )
    return summaries
