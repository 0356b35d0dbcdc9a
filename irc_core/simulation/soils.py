"""How simulated soils follow their terrain, climate and parent rock."""

from collections.abc import Mapping

import numpy as np

from irc_core.arrays import Floats

# Factors that shape the soil and that no covariate shows. A map can learn them only from nearby profiles.
HIDDEN_FACTORS = ("grain", "silting", "lime", "humus", "packing")


def soils_between(factors: Mapping[str, Floats], top: Floats | float, bottom: Floats | float) -> dict[str, Floats]:
    """The means over a range of depth, as a mixed sample has them. Organic matter's is 2 % above its middle value."""
    middle, offset = (top + bottom) / 2, (bottom - top) / 12**0.5  # two-point Gauss quadrature
    upper, lower = soils_at(factors, middle - offset), soils_at(factors, middle + offset)
    return {name: (upper[name] + lower[name]) / 2 for name in upper}


def soils_at(factors: Mapping[str, Floats], depth: Floats | float) -> dict[str, Floats]:
    """The six usual properties at a depth in cm. Each factor has about unit spread."""
    elevation, slope, wetness, rain, rock = (
        factors[name] for name in ("elevation", "slope", "wetness", "rain", "rock")
    )
    subsoil = 1 - np.exp(-np.asarray(depth, np.float32) / 45)
    illuviation = subsoil * (0.35 + 0.2 * np.tanh(rain) - 0.2 * np.tanh(slope))
    clay_odds = np.exp(
        -0.55 + 0.4 * np.tanh(wetness) - 0.15 * slope + 0.35 * rock + 0.3 * factors["grain"] + illuviation
    )
    silt_odds = np.exp(-0.1 - 0.2 * elevation + 0.2 * wetness + 0.12 * factors["grain"] + 0.22 * factors["silting"])
    sand = 100 / (1 + clay_odds + silt_odds)
    leaching = 0.6 * rain - 0.3 * rock - 0.35 * factors["lime"]
    ph = 6.5 + 2.1 * np.tanh((0.8 * subsoil - 0.25 - leaching * (1 - 0.3 * subsoil)) / 2)
    som = np.exp(
        1.3 + 0.28 * rain + 0.25 * np.tanh(wetness) + 0.12 * elevation + 0.22 * factors["humus"] - 2.0 * subsoil
    )
    density = 1.58 - 0.22 * np.log1p(som) + 0.002 * (sand - 40) + 0.05 * factors["packing"]
    return {
        "sand": sand,
        "silt": sand * silt_odds,
        "clay": sand * clay_odds,
        "ph": ph,
        "bd": np.clip(density, 0.3, 2.1),
        "som": np.minimum(som, 90),
    }
