"""Installing the environments that the commands run in, under the user's cache folder."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Self

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("SPATIAL_LEARN_CACHE") or Path.home() / ".cache" / "spatial-learn")
PIP_INSTALL = ("python", "-m", "pip", "install", "--quiet", "--root-user-action=ignore")


class Environment:
    """Packages from conda-forge and then from pip. Another list of packages is another folder."""

    def __init__(self, name: str, conda: Sequence[str], pip: Sequence[str] = (), *, folder: Path = CACHE) -> None:
        self.name, self.conda, self.pip = name, list(conda), list(pip)
        self.prefix = folder / f"{name}-{hashlib.sha256(repr((self.conda, self.pip)).encode()).hexdigest()[:8]}"

    def extended(self, name: str, pip: Sequence[str]) -> Self:
        """Another environment, with more packages."""
        return type(self)(name, self.conda, [*self.pip, *pip])

    def run(self, *command: object, **variables: str) -> None:
        """Install if need be, then run the command in the checkout; exit if it fails."""
        if not (self.prefix / ".complete").exists():
            self._install()
        self._run(command, variables)

    def _install(self) -> None:
        print(f"Installing the '{self.name}' environment in {self.prefix}. This happens once.", flush=True)
        shutil.rmtree(self.prefix, ignore_errors=True)
        _call(
            [
                _client(),
                "create",
                "--yes",
                "--quiet",
                "--prefix",
                self.prefix,
                "--override-channels",
                "-c",
                "conda-forge",
                *self.conda,
            ]
        )
        if self.pip:
            self._run([*PIP_INSTALL, *self.pip], {})
        (self.prefix / ".complete").touch()

    def _run(self, command: Sequence[object], variables: dict[str, str]) -> None:
        client = _client()
        streaming = ["--no-capture-output"] if Path(client).stem == "conda" else []
        # After activation, which turns PROJ's network on: without a network, reprojection would give infinities.
        settings = {"PROJ_NETWORK": "OFF", "QT_QPA_PLATFORM": "offscreen", "PYTHONNOUSERSITE": "1", **variables}
        _call(
            [
                client,
                "run",
                *streaming,
                "--prefix",
                self.prefix,
                "env",
                *(f"{name}={value}" for name, value in settings.items()),
                *command,
            ]
        )


def main_environment() -> Environment:
    """The one in environment.yml."""
    listed = (ROOT / "environment.yml").read_text().partition("dependencies:")[2]
    conda, _, pip = listed.partition("- pip:")
    return Environment("qgis", *(re.findall(r"^ +- (\S+)", part, re.MULTILINE) for part in (conda, pip)))


def _call(command: Sequence[object]) -> None:
    variables = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONHOME")}
    code = subprocess.call([str(word) for word in command], cwd=ROOT, env=variables)
    if code:
        sys.exit(code)


def _client() -> str:
    found = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    fetched = CACHE / "client" / "bin" / "micromamba"
    if found is None and not fetched.exists():
        _fetch_micromamba(fetched.parent.parent)
    return found or str(fetched)


def _fetch_micromamba(prefix: Path) -> None:
    """pip brings py-rattler, a conda client as a library, and that brings micromamba from conda-forge."""
    print("There is no conda client on the PATH, so fetching micromamba.", flush=True)
    library = CACHE / "rattler"
    if subprocess.call(
        [sys.executable, "-m", "pip", "install", "--quiet", "--upgrade", "--target", str(library), "py-rattler"]
    ):
        sys.exit(
            "pip could not fetch a conda client. Install pip (Debian: apt install python3-pip), or put micromamba on "
            "the PATH."
        )
    _call([sys.executable, Path(__file__).with_name("fetch_micromamba.py"), library, prefix])
