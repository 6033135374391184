"""Outputs are written aside and published together, so a cancel or an error leaves earlier files as they were."""

from __future__ import annotations

import os
import shutil
import threading
import uuid
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from ...core.base.errors import InputError

_PUBLISHING = threading.Lock()  # two runs may share a GeoPackage


class Staging:
    def __init__(self) -> None:
        self.tables: dict[Path, list[str]] = {}  # the names that this run has claimed in each GeoPackage
        self._cleanup = ExitStack()
        self._steps: dict[str, Callable[[], str]] = {}

    def check_writable(self, path: Path) -> None:
        """Fail now rather than after the computing."""
        if path.is_dir() or (path.exists() and not os.access(path, os.W_OK)):
            raise InputError(f"The output '{path}' is a folder or is read-only. Choose another file.")
        try:
            self.aside(path)
        except OSError as error:
            raise InputError(
                f"Nothing can be written in '{path.parent}' ({error.strerror}). Choose another folder."
            ) from error

    def aside(self, path: Path) -> Path:
        """A file of the same name in a new hidden folder beside `path`, from which a rename is atomic."""
        path.parent.mkdir(parents=True, exist_ok=True)
        # Not mkdtemp: on Windows its files would stay private to their owner after the move.
        folder = path.parent / f".spatial-learn-{uuid.uuid4().hex[:12]}"
        folder.mkdir()
        self.on_discard(lambda: shutil.rmtree(folder, ignore_errors=True))
        return folder / path.name

    def on_discard(self, step: Callable[[], object]) -> None:
        """`step` runs however the run ends, before those that were added earlier."""
        self._cleanup.callback(step)

    def on_publish(self, output: str, step: Callable[[], str], *, may_fail: bool = False) -> None:
        """`step` puts the output in place and returns where it is.

        Those that `may_fail`, on a locked database for one, go before the renames, while nothing has changed yet.
        """
        self._steps = {output: step} | self._steps if may_fail else self._steps | {output: step}

    def publish(self) -> dict[str, str]:
        with _PUBLISHING:
            return {output: step() for output, step in self._steps.items()}

    def discard(self) -> None:
        self._cleanup.close()
        self._steps.clear()


def move_into_place(staged: Path, path: Path) -> str:
    """Move the file and its companions, and remove an earlier file's companions that would now mislead."""
    fresh = sorted(staged.parent.iterdir(), key=lambda file: file != staged)
    for file in fresh:
        file.replace(path.with_name(file.name))
    for suffix in {".shp": (".qix", ".sbn", ".sbx", ".prj", ".qpj"), ".csv": (".csvt",)}.get(path.suffix.lower(), ()):
        if staged.with_suffix(suffix) not in fresh:
            path.with_suffix(suffix).unlink(missing_ok=True)
    return str(path)
