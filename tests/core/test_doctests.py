import doctest
import importlib

import pytest
from checkout import ROOT

FILES = [path for path in sorted((ROOT / "core").rglob("*.py")) if ">>>" in path.read_text(encoding="utf-8")]


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_the_examples_in_docstrings(path):
    module = importlib.import_module("spatial_learn." + ".".join(path.relative_to(ROOT).with_suffix("").parts))
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed
