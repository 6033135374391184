import html

import processing
import pytest
from qgis.core import Qgis, QgsProject
from qgis.PyQt import sip
from qgis_kit import Log, columns, drawn, opened, points
from scene import BOOSTED, COLUMNS, PARAMETERS, XY, each_algorithm, run_on, scene

from spatial_learn.algorithms.style import styles

GREY = "#9e9e9e"


@each_algorithm(but={"buildweights"})
@pytest.mark.parametrize("output", ["memory:", "out.gpkg", "out.shp", "out.geojson"])
def test_the_style_is_kept_with_the_layer_and_only_null_is_grey(tmp_path, algorithm, output):
    layer = scene(
        shapes=[None, *points(XY)[1:-1], "Point (509000 5009000)"],
        b=[None, *COLUMNS["b"][1:-1].tolist(), 1e5],
        label=COLUMNS["label"] == "up",
    )
    changes = {"applymodel": {"TARGET": None}, "localmoran": {"CORRECTION": 1, "SIGNIFICANCE": 0.3}}.get(algorithm, {})
    result = opened(
        run_on(algorithm, layer, OUTPUT=output if ":" in output else tmp_path / output, **changes)["OUTPUT"]
    )
    colours, passes = zip(*drawn(result))
    assert (
        (colours[0] == GREY) == (algorithm not in BOOSTED)
        and GREY not in colours[1:]
        and len(set(colours) - {GREY}) > 1
    )
    flags = columns(result).get("outlier", [])
    assert all((rank > 1) == bool(flag) for rank, flag in zip(passes, flags))


@pytest.mark.parametrize("output", ["TEMPORARY_OUTPUT", "out.gpkg", "out.shp"])
def test_a_loaded_output_arrives_styled(tmp_path, monkeypatch, output):
    monkeypatch.setattr("processing.gui.Postprocessing.iface", None)
    destination = str(tmp_path / output) if "." in output else output
    processing.runAndLoadResults(
        "spatiallearn:kmeanscluster", PARAMETERS["kmeanscluster"] | {"INPUT": scene(), "OUTPUT": destination}
    )
    (layer,) = QgsProject.instance().mapLayers().values()
    labels = [item.label() for item in layer.renderer().legendSymbolItems()]
    assert labels[0].startswith("Cluster 1: ") and labels[-1] == "No result"


@each_algorithm()
def test_progress_rises_and_the_report_opens_with_the_logs_sentences(tmp_path, algorithm):
    log, steps = Log(), []
    log.progressChanged.connect(steps.append)
    run_on(algorithm, scene(), log, REPORT=tmp_path / "r.html")
    assert steps == sorted(steps) and len(steps) >= 4 and steps[-1] == 100
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    opening = html.unescape(page.partition('<p class="opening">')[2].partition("</p>")[0])
    assert opening in log and 2 <= opening.count(". ") + 1 <= 3 and "data:image/png" in page


def test_a_renderer_owns_no_rule_that_was_made_in_python():
    """QGIS deletes such a rule without telling Python, which then writes to freed memory."""
    style = styles.rules([styles.Entry("{a} > 1", "High", "#ff0000")], "a")
    renderer = style({"a": "a"}, Qgis.WkbType.Point, 10)
    rules = [renderer.rootRule(), *renderer.rootRule().children()]
    assert [sip.ispycreated(rule) for rule in rules] == [False] * 3
