"""One tour of the real desktop, from installing the zip to reloading the plugin."""

from pathlib import Path

from datasets import reference
from profiles import Profile
from qgis.core import QgsApplication


def test_a_newcomers_tour(tmp_path):
    seen = Profile(tmp_path).desktop(Path(__file__).with_name("desktop_tour.py"))
    assert seen["algorithms"] == 16 and len(seen["menu"]) == 3 and seen["heavy imports"] == []
    assert seen["samples"] == ["lucas_houses", "meuse", "meuse_grid", "world"]
    assert (
        seen["first map"]["layers"] == {"Hot and cold spots": "categorizedSymbol"}
        and "REPORT" in seen["first map"]["results"]
    )
    assert sorted(seen["model"]["layers"].values()) == ["RuleRenderer", "categorizedSymbol", "categorizedSymbol"]
    assert 1 < seen["houses in view"] < 4
    assert seen["batch"] == ["RuleRenderer"] * 2
    for name, values in seen["dialog defaults"].items():
        for parameter in (
            QgsApplication.processingRegistry().algorithmById(f"spatiallearn:{name}").parameterDefinitions()
        ):
            if parameter.type() in ("number", "enum", "boolean"):
                assert values[parameter.name()] == parameter.defaultValue(), (name, parameter.name())
            elif parameter.type() == "field":
                assert not values[parameter.name()], (name, parameter.name())
            elif parameter.isDestination():
                is_wanted = parameter.name() in ("OUTPUT", "REPORT", "PREDICTED") or (name, parameter.name()) == (
                    "presenceonly",
                    "SURFACE",
                )
                assert bool(values.get(parameter.name())) == is_wanted
    assert seen["left behind"] == []
    assert seen["after reloading"] == [3, (reference("lof_meuse").lof_dbscan > 1.5).sum()]
