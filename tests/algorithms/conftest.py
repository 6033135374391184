from collections import defaultdict

from qgis_fixtures import either_path, empty_project, in_bulk, provider  # noqa: F401

_THINNING = 3


def pytest_collection_modifyitems(config, items):
    """Of a test that crosses the algorithms with several cases, run a third, unless --every-combination.

    Each algorithm still meets that test, and each case several algorithms.
    """
    if config.getoption("--every-combination"):
        return
    crossed = defaultdict(lambda: defaultdict(list))
    for item in items:
        if algorithm := getattr(item, "callspec", None) and item.callspec.params.get("algorithm"):
            crossed[item.path, item.originalname][algorithm].append(item)
    spared = {
        item
        for by_algorithm in crossed.values()
        for turn, cases in enumerate(by_algorithm.values())
        for number, item in enumerate(cases)
        if len(by_algorithm) > 2 * _THINNING and (turn + number) % min(_THINNING, len(cases))
    }
    config.hook.pytest_deselected(items=list(spared))
    items[:] = [item for item in items if item not in spared]
