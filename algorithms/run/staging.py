"""Outputs are written aside and published together, so a cancel or an error leaves earlier files as they were."""

from __future__ import annotations

import os
import shutil
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path

from qgis.PyQt.QtCore import QLockFile

from ...core.base.errors import InputError
from .failures import lacks_room
from .files import files_of, is_held_open, names_of, replace_dataset

_PUBLISHING = threading.Lock()  # two runs may share a GeoPackage
_PREFIX, _DIGITS = ".spatial-learn-", 12
_HOUR = 3600


class Staging:
    def __init__(self) -> None:
        self._cleanup = ExitStack()
        self._hidden: dict[Path, Path] = {}  # this run's folder in each output folder
        self._destinations: dict[Path, Path] = {}  # by the staged file
        self._transactions: list[Callable[[], AbstractContextManager[object]]] = []
        self._moves: list[Path] = []
        self._last_steps: list[Callable[[], object]] = []
        self._outputs: dict[str, Callable[[], str]] = {}

    def check_writable(self, path: Path) -> None:
        """Fail now rather than after the computing."""
        try:
            longest = max((file.name for file in names_of(path)), key=len)
            self.aside(path).with_name(longest).touch()
        except OSError as error:
            raise InputError(
                f"'{path.name}' cannot be written in '{path.parent}' ({error.strerror}). Choose another folder, or a "
                "shorter and plainer name."
            ) from error
        for file in [path, *files_of(path)]:
            if file.is_dir() or (file.exists() and not os.access(file, os.W_OK)):
                raise InputError(f"The output '{file}' is a folder or is read-only. Choose another file.")
            if is_held_open(file):
                file.open("r+b").close()  # fails if the program that has it, such as Excel, lets nobody write

    def aside(self, path: Path) -> Path:
        """A file of the same name in a new, hidden folder beside `path`, from which a rename is atomic."""
        if path.parent not in self._hidden:
            self._hidden[path.parent] = self._hide_in(path.parent)
        staged = self._hidden[path.parent] / str(len(self._destinations)) / path.name
        staged.parent.mkdir()
        self._destinations[staged] = path
        return staged

    def destination(self, staged: Path) -> Path:
        return self._destinations[staged]

    def _hide_in(self, folder: Path) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        _sweep(folder)
        # Not mkdtemp: on Windows its files would stay private to their owner after the move.
        hidden = folder / f"{_PREFIX}{uuid.uuid4().hex[:_DIGITS]}"
        hidden.mkdir()
        self.on_discard(lambda: shutil.rmtree(hidden, ignore_errors=True))
        lock = _lock(hidden)
        lock.tryLock()
        self.on_discard(lock.unlock)
        return hidden

    def is_disk_full(self) -> bool:
        """Whether a file could not grow much past the largest that has been staged."""
        try:
            for hidden in self._hidden.values():
                largest = max((file.stat().st_size for file in hidden.rglob("*")), default=0)
                with (hidden / "probe").open("wb") as probe:
                    probe.seek(largest)
                    probe.write(bytes(2**20))
        except OSError as error:
            return lacks_room(error)
        return False

    def on_discard(self, step: Callable[[], object]) -> None:
        """`step` runs however the run ends, before those that were added earlier."""
        self._cleanup.callback(step)

    def publish_in_transaction(self, transaction: Callable[[], AbstractContextManager[object]]) -> None:
        """The transaction is entered before anything else is published, and left after it."""
        self._transactions.append(transaction)

    def publish_file(self, staged: Path) -> None:
        self._moves.append(staged)

    def publish_last(self, step: Callable[[], object]) -> None:
        """For what cannot be undone."""
        self._last_steps.append(step)

    def announce(self, output: str, location: Callable[[], str]) -> None:
        """`location` says where the output is, once all have been published."""
        self._outputs[output] = location

    def publish(self) -> dict[str, str]:
        """All or none: after a failure the transactions are rolled back and the earlier files restored."""
        with _PUBLISHING, ExitStack() as undo:
            with ExitStack() as transactions:
                for transaction in self._transactions:
                    transactions.enter_context(transaction())
                for staged in self._moves:
                    path = self.destination(staged)
                    replace_dataset(staged, path, self.aside(path).parent, undo)
                for step in self._last_steps:
                    step()
            undo.pop_all()
        return {output: location() for output, location in self._outputs.items()}

    def discard(self) -> None:
        self._cleanup.close()
        for steps in (self._transactions, self._last_steps, self._outputs):
            steps.clear()


def _lock(hidden: Path) -> QLockFile:
    """Free once its process has died, or after a day if that was on another computer."""
    lock = QLockFile(str(hidden / "lock"))
    lock.setStaleLockTime(24 * _HOUR * 1000)
    return lock


def _sweep(folder: Path) -> None:
    """Remove what killed runs have left."""
    for hidden in folder.glob(_PREFIX + "[0-9a-f]" * _DIGITS):
        with suppress(OSError):
            is_being_made = not (hidden / "lock").exists() and time.time() - hidden.stat().st_mtime < _HOUR
            if not is_being_made and (lock := _lock(hidden)).tryLock():
                lock.unlock()
                shutil.rmtree(hidden)
