"""The tree's layers, as docs/architecture.md lists them."""

import ast
import graphlib
from collections import Counter

import pytest
from datasets import ROOT

LAYERS = [
    *(f"core.{name}" for name in ("base", "data", "weights", "report", "explore", "cluster", "learn", "models")),
    "core.estimators",
    "core",
    *(f"algorithms.{name}" for name in ("run", "read", "style", "write", "dialog")),
    "algorithms",
    "desktop",
    "",
]
FILES = [
    path.relative_to(ROOT)
    for path in (
        *ROOT.glob("*.py"),
        *(p for top in ("algorithms", "core", "desktop") for p in ROOT.glob(f"{top}/**/*.py")),
    )
]
MODULES = {".".join(path.with_suffix("").parts).removesuffix("__init__").rstrip("."): path for path in FILES}
MOST_IN_A_FOLDER = 12


def imports(path):
    """The package's own modules that the file imports, and the others; also in functions and for type checkers."""
    own, others = set(), set()
    for node in ast.walk(ast.parse((ROOT / path).read_bytes())):
        if isinstance(node, ast.Import):
            others |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            others |= {f"{node.module}.{alias.name}" for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            base = [*path.parts[: -node.level], *filter(None, [node.module])]
            for alias in node.names:
                own.add(next(name for name in (".".join([*base, alias.name]), ".".join(base)) if name in MODULES))
    return own, others


OWN, OTHERS = (dict(zip(MODULES, found)) for found in zip(*map(imports, MODULES.values())))


def layer(module):
    return max((name for name in LAYERS if f"{module}.".startswith(f"{name}.") or not name), key=len)


def test_every_module_imports_only_from_its_own_layer_and_those_before():
    upward = [
        (module, other)
        for module, others in OWN.items()
        for other in others
        if LAYERS.index(layer(other)) > LAYERS.index(layer(module))
    ]
    assert upward == []
    assert set(map(layer, MODULES)) == set(LAYERS)


def test_every_folder_is_in_a_layer():
    assert {".".join(path.parts[:2]) for path in FILES if len(path.parts) > 2} <= set(LAYERS)


def test_no_modules_import_each_other():
    assert len(list(graphlib.TopologicalSorter(OWN).static_order())) == len(MODULES)


def test_no_algorithm_imports_another():
    algorithms = {module for module in MODULES if layer(module) == "algorithms" != module}
    assert [module for module in algorithms if OWN[module] & algorithms] == []


def test_no_folder_is_a_heap():
    sizes = Counter(path.parent.as_posix() for path in FILES if path.stem != "__init__")
    assert [folder for folder, size in sizes.items() if size > MOST_IN_A_FOLDER and folder != "algorithms"] == []


@pytest.mark.parametrize(
    ("within", "banned"),
    [
        ("", ("spatial_learn", "PyQt", "pickle", "pyproj", "geopandas", "multiprocessing", "matplotlib.pyplot")),
        ("core", ("qgis", "osgeo")),
    ],
)
def test_what_is_unsafe_or_out_of_place_is_not_imported(within, banned):
    found = [(module, name) for module, names in OTHERS.items() for name in names if name.startswith(banned)]
    assert [pair for pair in found if pair[0].startswith(within)] == []
