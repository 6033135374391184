#!/usr/bin/env python3
"""The project's commands. Each installs what it needs; only Python has to be there."""

import argparse
import shutil
import tempfile
import zipfile
from pathlib import Path

from environments import CACHE, PIP_INSTALL, ROOT, Environment, main_environment
from package import PYPROJECT, build_zip

QGIS = main_environment()
NEWEST_PYTHON = f"python={(ROOT / '.python-version').read_text().strip()}"
PYTEST = ("python", "-m", "pytest")
IN_PARALLEL = ("--numprocesses=auto", "--maxprocesses=4")


def demo(arguments: list[str]) -> None:
    """Run the algorithms on the samples, into demo_output or the folder given."""
    QGIS.run("python", "tools/demo.py", Path(arguments[0]).resolve() if arguments else ROOT / "demo_output")


def test(arguments: list[str]) -> None:
    """Run the tests in QGIS 3.44. Further arguments go to pytest."""
    QGIS.run(*PYTEST, *IN_PARALLEL, "-m", "not slow", *arguments)


def test_memory(arguments: list[str]) -> None:
    """Test long series of background runs, and the memory that runs take."""
    QGIS.run(*PYTEST, *IN_PARALLEL, "tests/memory", *arguments)


def test_versions(arguments: list[str]) -> None:
    """Run the core's tests on the newest Python and libraries, and on the oldest that QGIS 3.44 comes with."""
    declared = dict(requirement.split(">=") for requirement in PYPROJECT["project"]["dependencies"])
    # Only Linux distributions built matplotlib 3.6 for Python 3.12.
    oldest = declared | {"matplotlib": "3.7", "pandas": "2.1"}
    for name, python, marks, libraries in (
        ("newest", NEWEST_PYTHON, "", [*declared, "pandas"]),
        ("oldest", "python=3.12", "not slow", [f"{package}=={version}.*" for package, version in oldest.items()]),
    ):
        environment = Environment(name, [python, "pip"], [*libraries, "pyogrio", "pytest", "pytest-xdist"])
        environment.run(*PYTEST, *IN_PARALLEL, "-m", marks, "tests/core", *arguments)


def test_postgis(arguments: list[str]) -> None:
    """Test PostGIS layers against a server that is started for the purpose."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)  # under root the server runs as another user, who cannot read root's cache
        server = Environment("postgis", ["postgis"], folder=Path(folder))
        server.run("true")
        QGIS.run(*PYTEST, "tests/postgis", *arguments, POSTGRES_PREFIX=str(server.prefix))


def test_install(arguments: list[str]) -> None:
    """Test pip installs, and the install button in a QGIS with only numpy, scipy and matplotlib."""
    bare = Environment(
        "bare-qgis", ["python=3.12", "qgis=3.44", "sqlite>=3.46", "numpy", "scipy", "matplotlib-base", "pytest", "pip"]
    )
    bare.run(*PYTEST, "tests/install", *arguments)


def lint(arguments: list[str]) -> None:
    """Run ruff on everything, mypy and Bandit on what is shipped, and mypy on a user's script."""
    # Pinned, since a new release of a checker brings new complaints.
    tools = Environment(
        "lint", [NEWEST_PYTHON, "pip"], ["bandit==1.9.4", "mypy==2.5.0", "numpy==2.6.0", "ruff==0.17.8"]
    )
    tools.run("ruff", "check", ".")
    tools.run("ruff", "format", "--check", ".")
    with tempfile.TemporaryDirectory() as name:
        # mypy follows imports between modules only in a folder that is named as the package is.
        folder, package = Path(name), Path(name) / "spatial_learn"
        zipfile.ZipFile(build_zip(folder)).extractall(folder)
        shutil.copytree(ROOT / "tools", folder / "tools")
        # The cache outlives the run, since numpy's overloads make mypy slow: each call or index nested in another
        # multiplies the time, and one deep expression can take a minute.
        tools.run("mypy", "--cache-dir", CACHE / "mypy", package, *folder.glob("tools/*.py"))
        tools.run("bandit", "--quiet", "--ignore-nosec", "--recursive", package)
        # A user's script, against the package as pip installs it. An ignore that is not needed is an error.
        shutil.copy(ROOT / "pyproject.toml", package)
        tools.run(*PIP_INSTALL, "--no-deps", "--target", folder / "installed", package)
        script = "tests/install/typed_script.py"
        tools.run("mypy", "--cache-dir", CACHE / "mypy-user", script, PYTHONPATH=str(folder / "installed"))


def bench(arguments: list[str]) -> None:
    """Time each algorithm against its peer. `bench --help` lists the suites."""
    QGIS.extended("bench", ["pyarrow", "rasterio", "scikit-gstat"]).run("python", "tools/bench.py", *arguments)


def study(arguments: list[str]) -> None:
    """Reproduce the manual's figures of accuracy. Name defaults, sar, boosted or presence, and --help."""
    start = "import checkout, sys; checkout.import_checkout(); __import__(sys.argv.pop(1) + '_study').main()"
    maxent = Environment("maxent", ["python=3.12", "pip"], ["elapid", "matplotlib"])
    (maxent if arguments[:1] == ["presence"] else QGIS).run(
        "python", "-c", start, *(arguments or ["defaults", "--help"]), PYTHONPATH="tools"
    )


def zip_(arguments: list[str]) -> None:
    """Build the zip for the Plugin Manager."""
    print(build_zip())


def generate(arguments: list[str]) -> None:
    """Write the docs' parameter tables, the translation template and the example model from the algorithms."""
    QGIS.run("python", "tools/generate.py")


def shell(arguments: list[str]) -> None:
    """Run any command in the QGIS environment, such as: shell python my_script.py"""
    QGIS.run(*arguments)


if __name__ == "__main__":
    functions = (
        demo,
        test,
        test_memory,
        test_versions,
        test_postgis,
        test_install,
        lint,
        bench,
        study,
        zip_,
        generate,
        shell,
    )
    commands = {function.__name__.strip("_").replace("_", "-"): function for function in functions}
    summary = "\n".join(f"  {name:15}{function.__doc__}" for name, function in commands.items())
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=summary, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("command", choices=commands, metavar="command")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    chosen = parser.parse_args()
    commands[chosen.command](chosen.arguments)
