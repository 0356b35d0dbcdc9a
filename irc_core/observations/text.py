"""Text going in and out: its encoding, its comparable form, and its safety in a spreadsheet."""

import re
import unicodedata
from functools import lru_cache

from irc_core.errors import InputError

# Left to choose among every code page, the detector takes the few accents of a small table for another script.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"]
_SYMBOLS = str.maketrans({"%": "pct", "‰": "permille", "μ": "u", "°": "deg", "º": "deg"})
FORMULA_START = r"[=+\-@\t\r]"


def encoding_of(raw: bytes, stated: str | None = None) -> str:
    import charset_normalizer

    matches = charset_normalizer.from_bytes(raw, cp_isolation=[stated] if stated else _ENCODINGS, threshold=10)
    if (match := matches.best()) is None:
        raise InputError(
            f"The text is not in {stated or 'a usual encoding'}. Save it as UTF-8, or name its --encoding."
        )
    # A few superscripts look odd to the detector, but Western text is never valid UTF-8 by chance.
    is_utf_8 = match.encoding in ("cp1252", "latin_1") and any(other.encoding == "utf_8" for other in matches)
    return "utf_8" if is_utf_8 else match.encoding


@lru_cache(maxsize=65536)
def compact(text: str) -> str:
    """Letters and digits alone, without case or accents: `Matéria orgânica (%)` gives `materiaorganicapct`."""
    plain = unicodedata.normalize("NFKD", text.replace("º", "°")).casefold().translate(_SYMBOLS)
    return "".join(filter(str.isalnum, plain))


def inert(cell: str) -> str:
    """The cell, marked as text if a spreadsheet would run it as a formula."""
    is_formula = re.match(rf"\s*{FORMULA_START}", cell) and not re.fullmatch(r"[-+]?\d+([.,]\d+)?", cell)
    return f"'{cell}" if is_formula else cell


def quoted(names: list[str], most: int = 12) -> str:
    """A short list of a user's own words, for a message."""
    shown = ", ".join(repr(name[:60]) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


_DASHES = str.maketrans(dict.fromkeys("−–—‐‑", "-") | {"’": "'", "′": "'", "‘": "'", "”": '"', "“": '"'})


def tidy(text: str) -> str:
    """One kind of digit, dash, quote and space."""
    return unicodedata.normalize("NFKC", text.replace("º", "°")).translate(_DASHES).strip()
