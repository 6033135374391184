"""Rules that the source keeps, checked without running it."""

import ast
import enum
import importlib

import pytest
from datasets import ROOT
from qgis.PyQt import sip

FILES = [
    *ROOT.glob("*.py"),
    *(path for folder in ("algorithms", "core", "desktop") for path in (ROOT / folder).rglob("*.py")),
]
TREES = {path.relative_to(ROOT): ast.parse(path.read_text(encoding="utf-8")) for path in FILES}


def test_pip_and_the_plugin_ask_for_the_same_versions():
    from spatial_learn.core.base.libraries import LIBRARIES

    assert all(f'"{library.requirement}"' in (ROOT / "pyproject.toml").read_text() for library in LIBRARIES.values())


def qt6_faults(tree):
    """Enum members without their enum's name, and what Qt 6 has removed."""
    names = {
        alias.name: getattr(importlib.import_module(node.module), alias.name)
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("qgis")
        for alias in node.names
    }
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            owner = names.get(getattr(node.value, "id", None))
            member = getattr(owner, node.attr, None)
            is_member = (
                isinstance(member, enum.Enum)
                or isinstance(type(member), getattr(sip, "enumtype", ()))
                or type(type(member)).__name__ == "enumtype"
            )
            if is_member or node.attr == "exec_" or getattr(node.value, "id", None) == "QVariant":
                yield ast.unparse(node)
    yield from set(names) & {"QRegExp", "QDesktopWidget", "QTextCodec", "NULL"}


@pytest.mark.parametrize(
    "use", ["Qt.ISODate", "Qgis.Info", "QgsFeatureSink.FastInsert", "QVariant.Int", "dialog.exec_"]
)
def test_the_qt6_check_knows_a_fault(use):
    assert list(
        qt6_faults(ast.parse(f"from qgis.core import Qgis, QgsFeatureSink\nfrom qgis.PyQt.QtCore import Qt\n{use}"))
    ) == [use]


def test_the_source_is_ready_for_qt6():
    assert [(str(path), fault) for path, tree in TREES.items() for fault in qt6_faults(tree)] == []
