"""The window: Qt and pyqtgraph, nothing numerical."""
