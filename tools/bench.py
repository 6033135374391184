"""Time each algorithm, its peer and a plain GDAL copy in turn on the same files, and check that the answers agree."""

from __future__ import annotations

import argparse
import multiprocessing
import statistics
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from bench_cases import SUITES, Case
from bench_sides import Side, seconds_to_enable, take_turn

HEADERS = (
    "Work",
    "Features",
    "Ours (s)",
    "Peer (s)",
    "Times faster",
    "Times a copy",
    "Times a plain run",
    "Our MB",
    "Peer's MB",
    "Our peak MB",
    "Agree",
)


def in_turns(suite: str, number: int, options: argparse.Namespace, folder: Path) -> dict[str, dict[str, Any]]:
    """Each side's median time, with its last run. Taking turns spreads the machine's moods over all the sides."""
    case, spawn = SUITES[suite][number], multiprocessing.get_context("spawn")
    source, tiny = (
        layer.path(options.data or folder, options.seed)
        for layer in (case.layer, replace(case.layer, count=2_500, raster_side=min(case.layer.raster_side, 100)))
    )
    runs: dict[str, list[dict[str, Any]]] = {
        name: [] for name in ("ours", "copy", *["plain"] * case.report, *case.peers)
    }
    with ExitStack() as stack:
        pools = {
            name: stack.enter_context(ProcessPoolExecutor(1, spawn, Side, (suite, number, name, tiny, folder)))
            for name in runs
        }
        for turn in range(options.repeats):
            for name, pool in pools.items():
                if not (turn and case.slow_peer and name in case.peers):
                    runs[name].append(pool.submit(take_turn, source).result())
    return {name: done[-1] | {"time": statistics.median(run["time"] for run in done)} for name, done in runs.items()}


def answer(side: dict[str, Any]) -> dict[str, Any]:
    import geopandas
    import libpysal

    if side["file"].suffix == ".gal":
        return dict(libpysal.io.open(str(side["file"])).read().neighbors)
    return (
        dict(geopandas.read_file(side["file"], layer="result", ignore_geometry=True, use_arrow=True)) | side["figures"]
    )


def row(case: Case, sides: dict[str, dict[str, Any]]) -> dict[str, str]:
    ours = sides["ours"]
    cells = {
        "Work": case.title,
        "Features": f"{case.layer.count:,}",
        "Ours (s)": f"{ours['time']:.2f}",
        "Times a copy": f"{ours['time'] / sides['copy']['time']:.1f}",
    }
    if case.report:
        cells["Times a plain run"] = f"{ours['time'] / sides['plain']['time']:.1f}"
    if case.way != "process":
        cells |= {"Our MB": f"{ours['added']:,.0f}", "Our peak MB": f"{ours['peak']:,.0f}"}
    if case.peers:
        peer = min((sides[name] for name in case.peers), key=lambda side: side["time"])
        # Reading and writing are not to be multiplied, and take about as long as the copy twice over.
        peer["time"] += (peer["time"] - 2 * sides["copy"]["time"]) * (1 / case.peer_share - 1)
        cells |= {"Peer (s)": f"{peer['time']:.2f}", "Times faster": f"{peer['time'] / ours['time']:.1f}"}
        if case.way != "process":
            cells["Peer's MB"] = f"{peer['added']:,.0f}"
        if case.agree and case.way in ("file", "selection", "filter"):
            cells["Agree"] = "yes" if case.agree(answer(ours), answer(peer)) else "NO"
    return cells


def main() -> int:
    parser = argparse.ArgumentParser(prog="run.py bench", description=__doc__)
    parser.add_argument("suites", nargs="*", default=["main"], help=f"any of {', '.join(SUITES)} (default: main)")
    parser.add_argument("--only", default="", help="just the rows whose title holds this text")
    parser.add_argument(
        "--repeats", type=int, default=3, help="the median of this many runs; the slowest peers run once"
    )
    parser.add_argument("--seed", type=int, default=1, help="another seed makes other layers")
    parser.add_argument("--data", type=Path, help="keep the layers in this folder between runs")
    options, disagreements = parser.parse_args(), 0
    with tempfile.TemporaryDirectory() as folder:
        for suite in options.suites:
            print(f"\n{suite}\n\n| {' | '.join(HEADERS)} |\n|---|{'--:|' * (len(HEADERS) - 1)}")
            for number, case in enumerate(SUITES[suite]):
                if options.only in case.title:
                    cells = row(case, in_turns(suite, number, options, Path(folder)))
                    print(f"| {' | '.join(cells.get(header, '') for header in HEADERS)} |", flush=True)
                    disagreements += cells.get("Agree") == "NO"
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        print(f"\nEnabling the plugin takes {pool.submit(seconds_to_enable).result():.3f} s.")
    return disagreements


if __name__ == "__main__":
    sys.exit(main())
