import numpy as np
import pytest

from irc_core.simulation.landscape import Landscape
from irc_core.simulation.soils import soils_at
from irc_core.soil.depths import Layer


def test_the_truth_and_the_pits_both_hold_means_over_depth():
    """If they disagree, every map of the pits seems biased, and the intervals of its coarse cells too narrow."""
    landscape = Landscape.generate(20, 20)
    mean = np.mean([soils_at(landscape.factors, depth + 0.5)["som"] for depth in range(20)], axis=0)
    np.testing.assert_allclose(landscape.truth(Layer(0, 20))["som"][landscape.land], mean[landscape.land], rtol=2e-3)

    pits = landscape.profiles(20_000).query("top_cm == 0 and bottom_cm == 20")
    rows, columns, _ = landscape.grid.locate(pits["longitude"].to_numpy(), pits["latitude"].to_numpy())
    assert np.median(pits["som"] / mean[rows, columns]) == pytest.approx(1, abs=0.012)
