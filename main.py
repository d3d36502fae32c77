"""LocalID's entry point: starts the window, or runs a headless command."""

import os
import sys


def main() -> None:
    # LocalID spreads whole fits over the cores. BLAS threads on top would only compete with them.
    for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ.setdefault(variable, "1")
    from projects.commands import COMMANDS, names_a_command, run_command

    arguments = sys.argv[1:]
    if names_a_command(arguments):
        run_command(arguments)
    elif sys.platform == "linux" and not any(
        os.environ.get(variable) for variable in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    ):
        sys.exit(
            f"There is no display to open the workbench on. The commands {', '.join(COMMANDS)} "
            "need none: see 'localid --help'."
        )
    else:
        from gui.application import run_window

        sys.exit(run_window(arguments))


if __name__ == "__main__":
    main()
