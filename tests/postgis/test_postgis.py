"""Every algorithm from and to a real PostGIS server, started here on a private socket."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from qgis.core import QgsDataSourceUri, QgsProcessingException, QgsVectorLayer, QgsVectorLayerExporter
from qgis_kit import columns
from scene import answer, assert_same, clean_answer, each_algorithm, run_on, scene


@pytest.fixture(scope="module")
def table():
    """A function from a table's name to its address."""
    prefix = Path(os.environ["POSTGRES_PREFIX"])
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if user:
            shutil.chown(folder, user)

        def call(program, *words):
            variables = {
                "PATH": str(prefix / "bin") + ":/usr/bin:/bin",
                "PROJ_DATA": str(prefix / "share" / "proj"),
                "PROJ_NETWORK": "OFF",
                "TZ": "UTC",
            }
            subprocess.run([prefix / "bin" / program, *words], user=user, cwd=folder, env=variables, check=True)

        call("initdb", "-D", "data", "-U", "tester", "-A", "trust", "-E", "UTF8")
        call("pg_ctl", "start", "-w", "-D", "data", "-l", "log", "-o", f"-k {folder} -c listen_addresses=''")
        try:
            call("psql", "-h", folder, "-U", "tester", "-d", "postgres", "-c", "CREATE EXTENSION postgis")

            def address(table_name):
                uri = QgsDataSourceUri()
                uri.setConnection(str(folder), "5432", "postgres", "tester", "")
                uri.setDataSource("public", table_name, "geom", "", "key")
                return uri.uri(False)

            layer = scene()
            assert not QgsVectorLayerExporter.exportLayer(layer, address("scene"), "postgres", layer.crs())[0]
            yield address
        finally:
            call("pg_ctl", "stop", "-m", "immediate", "-D", "data")


@each_algorithm()
def test_a_postgis_layer_gives_the_same_answer(table, algorithm):
    assert_same(answer(algorithm, QgsVectorLayer(table("scene"), "scene", "postgres")), clean_answer(algorithm))


@each_algorithm(but={"buildweights"})
def test_results_can_be_written_to_postgis(table, algorithm):
    run_on(algorithm, QgsVectorLayer(table("scene"), "scene", "postgres"), OUTPUT=f"postgres://{table(algorithm)}")
    written, expected = (
        columns(QgsVectorLayer(table(algorithm), "result", "postgres")),
        columns(run_on(algorithm, scene())["OUTPUT"]),
    )
    assert all(written[name] == pytest.approx(values) for name, values in expected.items())


def test_the_input_table_is_never_overwritten(table):
    layer = QgsVectorLayer(table("scene"), "scene", "postgres")
    with pytest.raises(QgsProcessingException, match="also the input"):
        run_on("spatiallof", layer, OUTPUT=f"postgres://{table('scene')}")
    assert columns(layer) == columns(scene())
