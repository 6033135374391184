"""The methods, on arrays: the Python API. Nothing here imports QGIS or Qt.

Names are imported on first use, so that loading the plugin loads no scipy. `__init__.pyi` lists them: type checkers
read that list in place of this file, and so does this file.
"""

import ast
import importlib
from functools import cache
from pathlib import Path
from typing import Any


@cache
def _homes() -> dict[str, str]:
    listed = ast.parse(Path(__file__).with_suffix(".pyi").read_bytes()).body
    return {name.name: f".{line.module}" for line in listed if isinstance(line, ast.ImportFrom) for name in line.names}


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return __dir__()
    if name not in _homes():
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_homes()[name], __name__), name)


def __dir__() -> list[str]:
    return sorted(_homes())
