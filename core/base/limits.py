"""The sizes past which input is refused, before memory is spent on it. docs/limits.md lists them for users."""

from __future__ import annotations

from .errors import InputError

LINKS = 150_000_000
LINES = 5_000_000
CLASSES = 50
CATEGORIES = 500
TERMS = 1_000
SOFTMAX_WEIGHTS = 4_000
DESIGN_CELLS = 500_000_000
CELLS = 1_000_000_000
CLUSTERS = 1_000
GROUPS = 10_000
PAIRS = 20_000_000
PERMUTATIONS = 999_999
MODEL_BYTES = 50_000_000
FOREIGN_LINKS = 20_000_000
WEIGHTS_FILE_BYTES = 1_000_000_000


def check_links(count: float, remedy: str) -> None:
    if count > LINKS:
        raise InputError(f"These neighbours make about {count:,.0f} links, and the limit is {LINKS:,} links. {remedy}")
