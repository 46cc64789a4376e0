"""Reading the walls back from a world's text."""

import re

import numpy as np

PLACE = r"translation (\S+) (\S+) \S+ rotation 0 0 1 (\S+)"


def boxes(world):
    """Return the corners of each wall, a row a box."""
    found = re.findall(PLACE + r"\n.*baseColor 1 1 1 roughness 0 .*Box { size (\S+) (\S+)", world)
    x, y, heading, length, width = np.array(found, dtype=float).T[:, :, None]
    corners = (length * [1, -1, -1, 1] + 1j * width * [1, 1, -1, -1]) / 2
    return x + 1j * y + corners * np.exp(1j * heading)
