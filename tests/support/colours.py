"""What the viewer's screen should show for a raster."""

import numpy as np
from matplotlib import colormaps

GROUND = (0xE9, 0xE7, 0xE1)


def assert_painted(colours, values, scale, ramp=colormaps["viridis"]):
    expected = ramp(np.clip((values - scale[0]) / (scale[1] - scale[0]), 0, 1))[..., :3] * 255
    expected[np.isnan(values)] = GROUND
    assert np.abs(colours - expected).max() < 8
