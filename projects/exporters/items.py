"""Export a project's model or controller as code."""

from pathlib import Path

from projects.document import SavedController, SavedModel
from projects.exporters.code import export_controller, export_model


def export_code(item: SavedModel | SavedController, format: str, folder: Path) -> list[Path]:
    if isinstance(item, SavedController):
        preparation = item.model.pipeline.describe()
        return export_controller(item.controller, item.name, format, folder, preparation)
    signals = item.pipeline.signals(item.dataset) if format == "csv" else None
    return export_model(item.model, item.name, format, folder, item.pipeline.describe(), signals)
