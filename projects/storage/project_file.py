"""Saving and opening, with every check that keeps a project from being lost."""

from collections.abc import Callable
from pathlib import Path

import h5py

from engine.errors import Problem
from engine.progress import Report, silent
from projects.document import Project
from projects.files import replacing
from projects.hdf5_safety import check_self_contained
from projects.storage.codec import Reader, Writer, read_scalar, write_scalar

FORMAT = "LocalID project"
FORMAT_VERSION = 1
MOST_BYTES = 8_000_000_000

Stamp = tuple[int, int, int]  # identifies one version of a file


class ChangedOnDisk(Problem):
    """Another window or command has written the file since it was read."""


def stamp_of(path: Path) -> Stamp | None:
    if not path.exists():
        return None
    status = path.stat()
    return status.st_mtime_ns, status.st_size, status.st_ino


def save_project(
    project: Project,
    path: Path,
    read_as: Stamp | None = None,
    report: Report = silent,
    overwrite: bool = False,
) -> Stamp | None:
    """Unless told to overwrite, replaces only the version of the file that `read_as` names."""
    with replacing(path) as draft:
        # Python's own file reports a full disk as a plain OSError, and takes no HDF5 lock, which
        # some network drives refuse. The 1.8 format is one that older MATLABs read.
        with draft.open("w+b") as raw, h5py.File(raw, "w", libver=("v108", "v108")) as file:
            writer = Writer(MOST_BYTES, report)
            writer.write_fields(file, project)
            write_scalar(file, "format", FORMAT)
            write_scalar(file, "format_version", FORMAT_VERSION)
            write_scalar(file, "content_sha256", writer.digest.hexdigest())
        if not overwrite and stamp_of(path) not in (read_as, None):
            raise ChangedOnDisk(
                f"'{path.name}' was changed by another window or command, and was not overwritten."
            )
        return stamp_of(draft)


def load_project(path: Path, report: Report = silent) -> tuple[Project, Stamp | None]:
    if not path.is_file():
        raise Problem(f"There is no project file '{path}'.")
    try:
        stamp = stamp_of(path)
        if not h5py.is_hdf5(path):
            raise Problem("it is not an HDF5 file.")
        with h5py.File(path, "r", locking=False) as file:
            return _read(file, report), stamp
    except Problem as problem:
        raise Problem(f"Cannot open '{path.name}' as a project: {problem}") from problem
    except PermissionError as error:
        raise Problem(f"Cannot open '{path.name}': permission denied.") from error
    except MemoryError as error:
        raise Problem(f"Cannot open '{path.name}': there is not enough memory.") from error
    except (OSError, RuntimeError, KeyError, ValueError, TypeError) as error:
        raise Problem(
            f"Cannot open '{path.name}': it is damaged or cut short ({error})."
        ) from error


def update_project(path: Path, edit: Callable[[Project], Project]) -> Project:
    """Apply an edit to the file's newest content, creating the file if there is none."""
    while True:
        project, stamp = load_project(path) if path.exists() else (Project(), None)
        try:
            save_project(edited := edit(project), path, stamp)
        except ChangedOnDisk:
            continue
        return edited


def _read(file: h5py.File, report: Report) -> Project:
    if "format" not in file.attrs or read_scalar(file, "format") != FORMAT:
        raise Problem("it is an HDF5 file, but LocalID did not write it.")
    if (version := int(read_scalar(file, "format_version"))) > FORMAT_VERSION:
        raise Problem(
            f"a newer LocalID wrote it, in format {version}, and this one reads up to format "
            f"{FORMAT_VERSION}. Update LocalID."
        )
    check_self_contained(file, MOST_BYTES)
    reader = Reader(report)
    project = reader.read_fields(file, Project)
    if reader.digest.hexdigest() != read_scalar(file, "content_sha256"):
        raise Problem("its content does not match its checksum, so it is damaged or was edited.")
    return project
