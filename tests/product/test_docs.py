import doctest
import re

import generate
import pytest
from datasets import ROOT
from qgis.PyQt.QtCore import QCoreApplication, QTranslator

from spatial_learn.algorithms import ALGORITHMS
from spatial_learn.core.base import limits

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("file", generate.TEXTS)
def test_generated_files_are_up_to_date(file):
    assert (ROOT / file).read_text(encoding="utf-8") == generate.TEXTS[file](), "run: python3 tools/run.py generate"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if ">>>" in page.read_text(encoding="utf-8")], ids=lambda page: page.name
)
def test_the_examples_give_what_the_page_says(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = "\n".join(re.findall(r"```pycon\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    failed, attempted = runner.run(doctest.DocTestParser().get_doctest(examples, {}, page.name, None, 0))
    assert attempted and not failed


def test_links_lead_somewhere():
    for page in PAGES:
        for link in re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", page.read_text(encoding="utf-8")):
            assert (page.parent / link).exists(), (page.name, link)


def test_every_limit_is_stated():
    page = (ROOT / "docs" / "limits.md").read_text(encoding="utf-8")
    assert all(f"| {value:,}" in page for name, value in vars(limits).items() if name.isupper())


@pytest.mark.parametrize("kind", ALGORITHMS)
def test_each_dialog_is_short_helpful_and_translatable(kind):
    class Shouting(QTranslator):
        def translate(self, context, text, *_):
            return text.upper()

    translator = Shouting()
    QCoreApplication.installTranslator(translator)
    try:
        algorithm = kind().create()
        parameters = algorithm.parameterDefinitions()
        texts = [algorithm.displayName(), algorithm.group(), algorithm.shortHelpString()]
        texts += [
            text for each in parameters for text in (each.description(), each.help(), *getattr(each, "options", list)())
        ]
    finally:
        QCoreApplication.removeTranslator(translator)
    assert all(text.isupper() or text == "L2" for text in texts) and not algorithm.icon().pixmap(16).isNull()
    assert sum(not each.isDestination() and not each.flags() & each.Flag.FlagAdvanced for each in parameters) <= 7
