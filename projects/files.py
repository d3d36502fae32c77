"""Writing a file so that it is either wholly new or wholly as it was."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from engine.errors import Problem


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a sibling file to write, which takes the place of `path` if the block succeeds."""
    target = path.resolve()  # through a link, to the file itself
    draft = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.tmp")
    try:
        require_writable(path)
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise Problem(f"Cannot write '{path}': {cause}. Nothing was changed.") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def require_writable(path: Path) -> None:
    """Refuse before any work is done for a file that cannot be written."""
    target = path.resolve()
    if not target.parent.is_dir():
        raise Problem(f"Cannot write '{path}': the folder does not exist.")
    if target.exists() and not target.is_file():
        raise Problem(f"Cannot write '{path}': it is not an ordinary file.")
    if not all(os.access(own, os.W_OK) for own in (target.parent, target) if own.exists()):
        raise Problem(f"Cannot write '{path}': it or its folder is read-only.")


def require_distinct(result: Path, *sources: Path) -> None:
    """Refuse to write a result over a file that it is made from."""
    require_writable(result)
    for source in sources:
        if result.exists() and source.exists() and result.samefile(source):
            raise Problem(f"Writing to '{result}' would destroy an input. Choose another file.")
