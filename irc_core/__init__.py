"""Soil maps that improve as data arrives: the science and the storage."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from irc_core.api import SoilStore as SoilStore
    from irc_core.api import init_store as init_store
    from irc_core.api import open_store as open_store
    from irc_core.comparing.points import compare as compare
    from irc_core.correction.estimator import ResidualCorrector as ResidualCorrector
    from irc_core.observations.options import ReadOptions as ReadOptions
    from irc_core.products.api import SoilMap as SoilMap
    from irc_core.products.api import open_map as open_map

_PUBLIC = {
    "SoilStore": "api",
    "init_store": "api",
    "open_store": "api",
    "ReadOptions": "observations.options",
    "ResidualCorrector": "correction.estimator",
    "compare": "comparing.points",
    "SoilMap": "products.api",
    "open_map": "products.api",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line starts quickly."""
    if name not in _PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_PUBLIC[name]}"), name)


def __dir__() -> list[str]:
    return list(_PUBLIC)
