"""Makes the checkout importable as `spatial_learn`, whatever its folder is called."""

import importlib.util
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

spec = importlib.util.spec_from_file_location("spatial_learn", ROOT / "__init__.py")
sys.modules["spatial_learn"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["spatial_learn"])
