"""Files and folders, written so that a crash cannot leave them half done."""

import json
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

MOST_RAW_BYTES = 4 * 2**30  # a larger data set is stored compressed


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path for a file or folder, which takes the place of `path` once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        yield temporary
        if temporary.is_dir():
            remove(path)
        temporary.replace(path)
    finally:
        remove(temporary)


def flush(file: Path) -> None:
    """Make sure that `file` would survive a power cut."""
    with file.open("rb") as handle:
        os.fsync(handle.fileno())


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def files_under(folder: Path) -> list[Path]:
    """Follows links, since data folders are often made of them."""
    return sorted(Path(root, name) for root, _, names in os.walk(folder, followlinks=True) for name in names)


def is_litter(name: str) -> bool:
    """Whether a relative path is hidden, or was left behind by a file manager."""
    return re.search(r"(^|/)(\.[^./]|__MACOSX/|Thumbs\.db$|desktop\.ini$)", name) is not None


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def write_json(path: Path, value: Any) -> None:
    with atomically(path) as temporary:
        temporary.write_text(json.dumps(value, indent=1))
