"""Saving and opening models as JSON. docs/model-format.md describes the format."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .base import limits
from .base.arrays import Floats
from .base.errors import InputError
from .cluster.model import ClusterModel
from .data.categories import Label, label_key
from .data.familiarity import Familiarity
from .data.scaling import Scaling
from .learn.model import Classifier
from .learn.neighbourhood import Neighbourhood
from .learn.predictors import CategoryField, Fields
from .models.linear.design import Design, Terms
from .weights.spec import Neighbours

FORMAT = "spatial-learn-model"
VERSION = 1
Model = Classifier | ClusterModel


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    Path(path).write_text(model_text(model, Path(path).parent), encoding="utf-8")


def model_text(model: Model, folder: Path) -> str:
    """The file's contents. A weights file is named relative to `folder`, so the two can move together."""
    if isinstance(model, Classifier):
        parts = _classifier_json(_with_weights_path(model, lambda path: _relative(path, folder)))
    else:
        parts = _cluster_model_json(model)
    document = {"format": FORMAT, "version": VERSION, **parts}
    return json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def load_model(path: str | os.PathLike[str]) -> Model:
    file = Path(path)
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
    try:
        _expect(version == VERSION, "version")
        if document["kind"] == "kmeans":
            return _cluster_model(document)
        return _with_weights_path(_classifier(document), lambda path: os.path.normpath(file.parent / path))
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        detail = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200].rstrip(".")
        raise InputError(
            f"The model file '{file.name}' is damaged ({detail}). Restore it from a copy, or train again."
        ) from error


def _scaling_json(scaling: Scaling) -> dict[str, Any]:
    return {"centre": scaling.centre.tolist(), "spread": scaling.spread.tolist()}


def _familiarity_json(familiarity: Familiarity) -> dict[str, Any]:
    return {
        "centre": familiarity.centre.tolist(),
        "low": familiarity.low.tolist(),
        "high": familiarity.high.tolist(),
        "whitening": familiarity.whitening.tolist(),
        "radius": familiarity.radius,
    }


def _cluster_model_json(model: ClusterModel) -> dict[str, Any]:
    return {
        "kind": "kmeans",
        "fields": model.fields,
        "scaling": _scaling_json(model.scaling),
        "centres": model.centres.tolist(),
        "descriptions": model.descriptions,
        "familiarity": _familiarity_json(model.familiarity),
    }


def _design_json(design: Design) -> dict[str, Any]:
    used = design.terms.fields
    categories = [
        {"name": each.name, "levels": each.levels, "shares": each.shares.tolist()} for each in used.categories
    ]
    named = {"numbers": used.numbers, "direct": used.direct, "lagged": used.lagged, "categories": categories}
    return {
        "terms": {"fields": named, "degree": int(design.terms.degree), "intercept": bool(design.terms.intercept)},
        "means": design.means.tolist(),
        "scaling": _scaling_json(design.scaling),
        "product_scaling": _scaling_json(design.product_scaling),
    }


def _neighbourhood_json(around: Neighbourhood) -> dict[str, Any]:
    rule = around.rule
    return {
        "rule": rule
        and {
            "kind": rule.kind,
            "k": int(rule.k),
            "distance": None if rule.distance is None else float(rule.distance),
            "kernel": rule.kernel,
            "power": float(rule.power),
            "tolerance": None if rule.tolerance is None else float(rule.tolerance),
            "path": rule.path,
            "id_field": rule.id_field,
            "use_file_values": bool(rule.use_file_values),
        },
        "mean_count": around.mean_count,
        "usual_distance": around.usual_distance,
        "longest_distance": around.longest_distance,
    }


def _classifier_json(model: Classifier) -> dict[str, Any]:
    return {
        "kind": model.kind,
        "target": model.target,
        "classes": model.classes,
        "modelled": model.modelled,
        "design": _design_json(model.design),
        "coefficients": model.coefficients.tolist(),
        "share_correction": model.share_correction.tolist(),
        "softmax": model.softmax,
        "iterations": model.iterations,
        "rho": None if model.rho is None else model.rho.tolist(),
        "link": model.link,
        "neighbourhood": model.neighbourhood and _neighbourhood_json(model.neighbourhood),
        "familiarity": model.familiarity and _familiarity_json(model.familiarity),
    }


def _with_weights_path(model: Classifier, change: Callable[[str], str]) -> Classifier:
    around = model.neighbourhood
    if around is None or around.rule is None or around.rule.path is None:
        return model
    return replace(model, neighbourhood=replace(around, rule=replace(around.rule, path=change(around.rule.path))))


def _relative(path: str, folder: Path) -> str:
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:  # on another drive
        return Path(path).name


def _expect(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(f"'{what}' is wrong")


def _of_type(part: Any, key: str, *kinds: type) -> Any:
    _expect(type(part[key]) in kinds, key)
    return part[key]


def _numbers(part: Any, key: str, *shape: int, positive: bool = False) -> Floats:
    array = np.array(part[key])
    _expect(array.dtype.kind in "if" and array.shape == shape and (np.abs(array) < 1e300).all(), key)
    _expect(not positive or (array > 0).all(), key)
    return array.astype(float)


def _optional_number(part: Any, key: str) -> float | None:
    return None if part[key] is None else float(_numbers(part, key))


def _list_of(part: Any, key: str, *kinds: type) -> tuple[Any, ...]:
    items = _of_type(part, key, list)
    _expect(all(type(item) in kinds for item in items), key)
    return tuple(items)


def _labels(part: Any, key: str, fewest: int) -> tuple[Label, ...]:
    labels = _list_of(part, key, str, int, float, bool)
    _expect(len(set(map(label_key, labels))) == len(labels) >= fewest, key)
    return labels


def _scaling(part: Any, size: int) -> Scaling:
    return Scaling(_numbers(part, "centre", size), _numbers(part, "spread", size, positive=True))


def _familiarity(part: Any, size: int) -> Familiarity:
    centre, low, high = (_numbers(part, key, size) for key in ("centre", "low", "high"))
    return Familiarity(centre, low, high, _numbers(part, "whitening", size, size), float(_numbers(part, "radius")))


def _cluster_model(document: Any) -> ClusterModel:
    names, descriptions = _list_of(document, "fields", str), _list_of(document, "descriptions", str)
    centres = _numbers(document, "centres", len(descriptions), len(names))
    _expect(centres.size, "centres")
    size = len(names)
    return ClusterModel(
        names, _scaling(document["scaling"], size), centres, descriptions, _familiarity(document["familiarity"], size)
    )


def _category(part: Any) -> CategoryField:
    levels = _labels(part, "levels", 1)
    return CategoryField(_of_type(part, "name", str), levels, _numbers(part, "shares", len(levels)))


def _design(part: Any) -> Design:
    named = part["terms"]["fields"]
    numbers, direct, lagged = (_list_of(named, key, str) for key in ("numbers", "direct", "lagged"))
    used = Fields(numbers, direct, lagged, tuple(map(_category, _list_of(named, "categories", dict))))
    terms = Terms(used, _of_type(part["terms"], "degree", int), _of_type(part["terms"], "intercept", bool))
    _expect(1 <= terms.degree <= limits.TERMS, "degree")
    terms.check_size(0)
    scalings = _scaling(part["scaling"], len(numbers)), _scaling(part["product_scaling"], len(terms.products))
    return Design(terms, _numbers(part, "means", len(numbers)), *scalings)


def _neighbourhood(part: Any) -> Neighbourhood:
    saved, rule = part["rule"], None
    if saved is not None:
        rule = Neighbours(
            kind=_of_type(saved, "kind", str),
            k=_of_type(saved, "k", int),
            distance=_optional_number(saved, "distance"),
            kernel=_of_type(saved, "kernel", str),
            power=float(_numbers(saved, "power")),
            tolerance=_optional_number(saved, "tolerance"),
            path=_of_type(saved, "path", str, type(None)),
            id_field=_of_type(saved, "id_field", str, type(None)),
            use_file_values=_of_type(saved, "use_file_values", bool),
        )
    distances = (_optional_number(part, key) for key in ("usual_distance", "longest_distance"))
    return Neighbourhood(rule, float(_numbers(part, "mean_count")), *distances)


def _classifier(document: Any) -> Classifier:
    kind, design, classes = document["kind"], _design(document["design"]), _labels(document, "classes", 2)
    modelled, size = _list_of(document, "modelled", int), len(design.terms.fields.numbers)
    _expect(kind in ("slx", "logistic", "sar"), "kind")
    _expect(modelled in (((0,), (1,)) if len(classes) == 2 else (tuple(range(len(classes))),)), "modelled")
    _expect(document["link"] in ("logit", "probit"), "link")
    _expect(kind != "logistic" or not design.terms.fields.lagged, "lagged")
    rho = _numbers(document, "rho", len(modelled)) if kind == "sar" else None
    _expect(document["rho"] is None if rho is None else (np.abs(rho) < 1).all(), "rho")
    return Classifier(
        kind=kind,
        target=_of_type(document, "target", str),
        classes=classes,
        modelled=modelled,
        design=design,
        coefficients=_numbers(document, "coefficients", len(modelled), len(design.terms.names)),
        share_correction=_numbers(document, "share_correction", len(classes), positive=True),
        softmax=_of_type(document, "softmax", bool),
        iterations=abs(_of_type(document, "iterations", int)),
        rho=rho,
        link=document["link"],
        neighbourhood=None if kind == "logistic" else _neighbourhood(document["neighbourhood"]),
        familiarity=_familiarity(document["familiarity"], size) if size else None,
    )
