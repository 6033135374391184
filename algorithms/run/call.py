"""One run of an algorithm: its parameters as plain values, its log and its progress."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingAlgorithm, QgsProcessingContext, QgsProcessingFeedback, QgsProperty
from qgis.PyQt.QtCore import QVariant

from ...core.base.progress import Progress
from .destinations import Destination
from .inputs import Inputs, native
from .staging import Staging


class Cancelled(Exception):  # noqa: N818
    """The user pressed Cancel."""


class Call:
    def __init__(
        self,
        algorithm: QgsProcessingAlgorithm,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
        inputs: Inputs,
    ) -> None:
        self.algorithm, self.context, self.feedback, self.inputs = algorithm, context, feedback, inputs
        self.parameters = {name: native(value) for name, value in parameters.items()}
        self.staging = Staging()
        self.destinations: dict[str, Destination] = {}
        self.written: list[tuple[Path, str | None]] = []  # each layer's file, and its table in a GeoPackage
        self.warnings: list[str] = []
        self._made: dict[Hashable, Any] = {}

    def once[Made, *Arguments](self, make: Callable[[Call, *Arguments], Made], *arguments: *Arguments) -> Made:
        """`make(call, *arguments)`, made the first time that this run asks for it."""
        if (make, arguments) not in self._made:
            self._made[make, arguments] = make(self, *arguments)
        made: Made = self._made[make, arguments]
        return made

    def close(self) -> None:
        """Remove what was staged, and let go of the inputs."""
        self.staging.discard()
        self._made.clear()
        self.inputs.layers.clear()

    def wants(self, output: str) -> bool:
        return output in self.destinations

    def is_set(self, name: str) -> bool:
        value = self.parameters.get(name)
        if isinstance(value, QgsProperty):
            value = value.value(self.context.expressionContext())[0]
        return not (value is None or isinstance(value, QVariant) or (isinstance(value, str | list) and not value))

    def number(self, name: str) -> float:
        return float(self.algorithm.parameterAsDouble(self.parameters, name, self.context))

    def optional_number(self, name: str) -> float | None:
        return self.number(name) if self.is_set(name) else None

    def integer(self, name: str) -> int:
        return int(self.algorithm.parameterAsInt(self.parameters, name, self.context))

    def optional_integer(self, name: str) -> int | None:
        return self.integer(name) if self.is_set(name) else None

    def flag(self, name: str) -> bool:
        return bool(self.algorithm.parameterAsBoolean(self.parameters, name, self.context))

    def choice[Option](self, name: str, options: Sequence[Option]) -> Option:
        return options[int(self.algorithm.parameterAsEnum(self.parameters, name, self.context))]

    def text(self, name: str) -> str | None:
        return str(self.algorithm.parameterAsString(self.parameters, name, self.context)).strip() or None

    def file(self, name: str) -> str | None:
        return str(self.algorithm.parameterAsFile(self.parameters, name, self.context)) or None

    def field(self, name: str) -> str | None:
        return str(self.algorithm.parameterAsString(self.parameters, name, self.context)) or None

    def fields(self, name: str) -> list[str]:
        return [
            field
            for field in dict.fromkeys(self.algorithm.parameterAsStrings(self.parameters, name, self.context))
            if field
        ]

    def progress(self, start: float, end: float) -> Progress:
        """Moves the bar from `start` to `end` percent, never back, and raises on Cancel."""

        def report(fraction: float) -> None:
            if self.feedback.isCanceled():
                raise Cancelled
            percent = start + (end - start) * fraction
            if percent > self.feedback.progress():
                self.feedback.setProgress(percent)

        return report

    def log(self, message: str) -> None:
        self.feedback.pushInfo(message)

    def warn(self, *messages: str) -> None:
        """Say it in the log now, and in the report later."""
        for message in messages:
            if message not in self.warnings:
                self.warnings.append(message)
                self.feedback.pushWarning(message)
