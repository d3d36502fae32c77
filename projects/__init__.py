"""The project document, its operations and storage, importers, exporters and commands."""
