"""The one plot widget and its parts, on top of pyqtgraph."""
