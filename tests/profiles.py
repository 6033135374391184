"""QGIS's own programs, run in a throwaway profile."""

import json
import os
import shutil
import subprocess
import zipfile
from pathlib import Path

from package import build_zip

# The desktop would otherwise look for news and updates on the network.
_OFFLINE = """
[plugins]
automatically-check-for-updates=false
[app]
news-feed\\items\\httpsfeedqgisorg\\disabled=true
[core]
NewsFeed\\httpsfeedqgisorg\\disabled=true
[qgis]
checkVersion=false
"""


class Profile:
    def __init__(self, folder):
        self.folder, self.zip = folder, build_zip(folder)
        self.home = folder / "profiles" / "default"
        (self.home / "QGIS").mkdir(parents=True)
        (self.home / "QGIS" / "QGIS3.ini").write_text(_OFFLINE)
        self.variables = os.environ | {
            "QGIS_CUSTOM_CONFIG_PATH": str(folder),
            "TEST_FOLDER": str(folder),
            "TEST_ZIP": str(self.zip),
        }

    def unpack(self):
        zipfile.ZipFile(self.zip).extractall(self.home / "python" / "plugins")
        assert self.process("plugins", "enable", "spatial_learn").returncode == 0
        return self

    def process(self, *words, **options):
        return subprocess.run(
            ["qgis_process", *words], env=self.variables, capture_output=True, text=True, timeout=200, **options
        )

    def run(self, algorithm, **inputs):
        return self.process("run", algorithm, "-", input=json.dumps({"inputs": inputs}, default=str))

    def desktop(self, script, seconds=150):
        """Run a script's `steps` in the real desktop, on a virtual screen where there is one; return what they saw."""
        command = ["qgis", "--nologo", "--noversioncheck", "--code", str(Path(__file__).with_name("desktop_driver.py"))]
        # QGIS refuses to start without a DISPLAY, even where Qt draws off screen.
        variables = self.variables | {"TEST_SCRIPT": str(script), "DISPLAY": "", "QT_QPA_PLATFORM": "offscreen"}
        command = ["timeout", "--kill-after=2", str(seconds), *command]
        if shutil.which("xvfb-run"):
            command, variables = (
                ["xvfb-run", "-a", "-s", "-screen 0 1500x950x24", *command],
                variables | {"QT_QPA_PLATFORM": "xcb"},
            )
        done = subprocess.run(command, env=variables, capture_output=True, text=True)
        assert (self.folder / "seen.json").exists(), done.stderr[-3000:]
        seen = json.loads((self.folder / "seen.json").read_text())
        assert "crash" not in seen, seen["crash"]
        return seen
