"""Saving and opening models as JSON. docs/model-format.md describes the format."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from .base import limits
from .base.errors import InputError
from .base.saved import Json, Saved, expect
from .cluster.model import ClusterModel
from .learn.model import Formula, Model
from .model_versions import upgraded
from .models.boosted.formula import BoostedClasses, BoostedNumbers
from .models.logistic.formula import LogisticFormula
from .models.presence.formula import PresenceFormula
from .models.sar.formula import SarFormula
from .models.slx import SlxFormula

FORMAT = "spatial-learn-model"
VERSION = 2
_METHODS: tuple[type[Formula], ...] = (
    SlxFormula,
    LogisticFormula,
    SarFormula,
    BoostedClasses,
    BoostedNumbers,
    PresenceFormula,
)
_FORMULAS = {method.KIND: method for method in _METHODS}
type AnyModel = Model[Any] | ClusterModel


def save_model(model: AnyModel, path: str | os.PathLike[str]) -> None:
    """Write a result's `model` as JSON, which QGIS opens too."""
    Path(path).write_text(model_text(model, Path(path).parent), encoding="utf-8")


def model_text(model: AnyModel, folder: Path) -> str:
    """The file's contents. A weights file is named relative to `folder`, so the two can move together."""
    parts = _with_weights_path(model, lambda path: _relative(path, folder)).to_json()
    document = {"format": FORMAT, "version": VERSION, **parts}
    return json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def load_model(path: str | os.PathLike[str]) -> AnyModel:
    """Open a model that this or any earlier release saved."""
    file = Path(path)
    document = _document(file)
    try:
        saved = Saved(upgraded(document))
        expect(saved.value("version", int) == VERSION, "version")
        kind = saved.text("kind")
        expect(kind == ClusterModel.KIND or kind in _FORMULAS, "kind")
        model = Model.from_json(saved, _FORMULAS[kind]) if kind in _FORMULAS else ClusterModel.from_json(saved)
        return _with_weights_path(model, lambda path: os.path.normpath(file.parent / path))
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError) as error:
        detail = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200].rstrip(".")
        raise InputError(
            f"The model file '{file.name}' is damaged ({detail}). Restore it from a copy, or train again."
        ) from error


def _document(file: Path) -> Json:
    try:
        if file.stat().st_size > limits.MODEL_BYTES:
            raise InputError(
                f"'{file.name}' is over the limit of {limits.MODEL_BYTES:,} bytes for a model. Choose a model file."
            )
        content = file.read_bytes()
    except OSError as error:
        raise InputError(f"The model file '{file}' cannot be opened ({error.strerror}). Check its path.") from error
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"The model file '{file.name}' is damaged, or is not JSON. Choose another, or train again."
        ) from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(
            f"'{file.name}' is not a Spatial Learn model. Choose a model file that one of its algorithms saved."
        )
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"The model '{file.name}' has the newer format version {version}. Upgrade Spatial Learn to open it."
        )
    return document


def _with_weights_path(model: AnyModel, change: Callable[[str], str]) -> AnyModel:
    around = model.neighbourhood if isinstance(model, Model) else None
    if isinstance(model, ClusterModel) or around is None or around.rule is None or around.rule.path is None:
        return model
    return replace(model, neighbourhood=replace(around, rule=replace(around.rule, path=change(around.rule.path))))


def _relative(path: str, folder: Path) -> str:
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:  # on another drive
        return Path(path).name
