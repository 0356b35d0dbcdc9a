"""Find the configured Prefect server, talk to it, and say plainly when that fails."""

import os
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from irc_core.errors import SoilIrcError
from irc_core.store.storage import redact

if TYPE_CHECKING:
    from prefect.client.orchestration import SyncPrefectClient


class OrchestrationError(SoilIrcError):
    """A Prefect server, a work pool or a Dask cluster cannot do what was asked."""


def is_configured() -> bool:
    return bool(os.environ.get("PREFECT_API_URL"))


def is_in_profile() -> bool:
    """Whether Prefect's active profile names a server. Prefect cannot be asked: importing it fixes its settings."""
    home = Path(os.environ.get("PREFECT_HOME", "~/.prefect"))
    with suppress(OSError, ValueError, KeyError):
        path = Path(os.environ.get("PREFECT_PROFILES_PATH", home / "profiles.toml")).expanduser()
        saved = tomllib.loads(path.read_text())
        return bool(saved["profiles"][os.environ.get("PREFECT_PROFILE") or saved["active"]]["PREFECT_API_URL"])
    return False


def keep_prefect_quiet() -> None:
    """Its log and tracebacks still go to the server. Call this before Prefect is imported."""
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")


@contextmanager
def connected() -> Iterator["SyncPrefectClient"]:
    """A client of a server that answers. A failure to reach it within the block becomes a plain error too."""
    import httpx
    from prefect.client.orchestration import get_client
    from prefect.settings import get_current_settings

    if not (url := get_current_settings().api.url):
        raise OrchestrationError("This needs a Prefect server. Set PREFECT_API_URL, or run `prefect cloud login`.")
    try:
        with get_client(sync_client=True) as client:
            client.read_flows(limit=1)  # unlike the health check, this needs the key
            yield client
    except (httpx.HTTPError, httpx.InvalidURL, RuntimeError) as error:
        cause = error.__cause__ if isinstance(error, RuntimeError) else error  # as Prefect wraps a failed handshake
        if isinstance(cause, httpx.HTTPStatusError):
            status = cause.response.status_code
            fix = "PREFECT_API_KEY or PREFECT_API_AUTH_STRING" if status in (401, 403) else "that the URL ends in /api"
            fix = "its log" if status >= 500 else fix
            raise OrchestrationError(f"The Prefect server at {redact(url)} answered {status}. Check {fix}.") from None
        if isinstance(cause, httpx.HTTPError | httpx.InvalidURL):
            raise OrchestrationError(
                f"Cannot reach the Prefect server at {redact(url)} ({type(cause).__name__}). "
                "Start it, or correct or unset PREFECT_API_URL."
            ) from None
        raise
