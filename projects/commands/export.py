"""`localid export`."""

from pathlib import Path

import click

from projects.commands.shared_options import FILE
from projects.document import SavedController, SavedModel
from projects.exporters.code import FORMATS
from projects.exporters.items import export_code
from projects.storage import load_project


@click.command()
@click.argument("path", metavar="P.h5", type=FILE)
@click.option("--format", required=True, type=click.Choice(FORMATS, case_sensitive=False))
@click.option("--to", required=True, type=FILE, help="The folder to write into.")
@click.option("--name", help="A model's or a controller's name. Default: the newest model.")
@click.option("--controller", is_flag=True, help="Export a controller, by default the newest.")
def export(path: Path, format: str, to: Path, name: str | None, controller: bool) -> None:
    """Write a model or a controller as code or tables."""
    project = load_project(path)[0]
    if name and not project.find(SavedModel, name) and project.find(SavedController, name):
        controller = True
    item = project.get(SavedController, name) if controller else project.get(SavedModel, name)
    for written in export_code(item, format, to):
        click.echo(written)
