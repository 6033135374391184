"""The colours of maps and plots, chosen to stay apart for colour-blind readers."""

from __future__ import annotations

import colorsys

BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
RISING = ("#FDE725", "#5EC962", "#21918C", "#3B528B", "#440154")
INK, GREY, PALE = "#22303C", "#9E9E9E", "#B5D0E6"
HIGH, LOW = "#D7191C", "#2C7BB6"
LISA = {"HH": HIGH, "LL": LOW, "HL": "#FDAE61", "LH": "#ABD9E9", "NS": "#DCDCDC"}
# From north, clockwise: dark through blues to pale, and back through reds.
COMPASS = ("#3A1F47", "#5B4BA5", "#5F8FC0", "#A3C4D1", "#EDE3C4", "#DDA77C", "#BE5F4B", "#83284F")
LISA_WORDS = {
    "HH": "Hot spot (high among high)",
    "LL": "Cold spot (low among low)",
    "HL": "High among low",
    "LH": "Low among high",
    "NS": "Not significant",
}

# Okabe and Ito's colours, then some of Paul Tol's.
_DISTINCT = (
    BLUE,
    ORANGE,
    GREEN,
    "#CC79A7",
    "#56B4E9",
    RED,
    "#F0E442",
    "#332288",
    "#882255",
    "#999933",
    "#44AA99",
    "#661100",
)


def category_colour(index: int) -> str:
    if index < len(_DISTINCT):
        return _DISTINCT[index]
    red, green, blue = colorsys.hls_to_rgb(index * 0.618034 % 1, (0.35, 0.55, 0.75)[index % 3], 0.6)
    return f"#{int(255 * red):02X}{int(255 * green):02X}{int(255 * blue):02X}"
