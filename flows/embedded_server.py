"""A Prefect server of our own, for when none is configured."""

import os
import runpy
import shutil
import socket
import subprocess
import sys
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from flows.connection import is_configured
from irc_core.errors import InputError, SoilIrcError

START_TIMEOUT_SECONDS = 180
_PRIVATE = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
}


@contextmanager
def prefect_server(port: int = 0, ui: bool = False) -> Iterator[Callable[[], str]]:
    """Start a server on loopback unless one is configured. Yields a function that waits for it and gives its API URL.

    Starting takes some seconds, which the caller can spend on other work. Prefect must be imported after this.
    """
    if is_configured():
        yield lambda: os.environ["PREFECT_API_URL"]
        return
    port, before = _free_port(port), dict(os.environ)
    origin = f"http://127.0.0.1:{port}"
    with TemporaryDirectory(prefix="soil-irc-prefect-") as home, Path(home, "server.log").open("wb") as log:
        unproxied = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1"]))
        ours = _PRIVATE | {"PREFECT_HOME": home, "PREFECT_API_URL": f"{origin}/api", "no_proxy": unproxied}
        os.environ.update(ours)
        server = subprocess.Popen(
            [sys.executable, "-m", __name__, "--host", "127.0.0.1", "--port", str(port), "--ui" if ui else "--no-ui"],
            # By default, any web page that the user visits could start runs on it.
            env=os.environ
            | {"PREFECT_SERVER_CORS_ALLOWED_ORIGINS": origin, "PREFECT_UI_STATIC_DIRECTORY": f"{home}/ui"},
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,  # so that it is still there while the caller answers Ctrl-C
        )
        try:
            yield lambda: _wait_until_ready(server, f"{origin}/api", Path(log.name))
        finally:
            _flush_clients()
            server.kill()  # its database is thrown away with it
            server.communicate()
            for name in ours:
                del os.environ[name]
            os.environ.update({name: before[name] for name in ours if name in before})


def _free_port(wanted: int) -> int:
    try:
        with socket.create_server(("127.0.0.1", wanted)) as listener:
            return int(listener.getsockname()[1])
    except OSError as error:
        raise InputError(f"Port {wanted} cannot be used ({error.strerror}). Choose another with --port.") from None


def _wait_until_ready(server: "subprocess.Popen[bytes]", url: str, log: Path) -> str:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    deadline = time.monotonic() + START_TIMEOUT_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        try:
            direct.open(f"{url}/health", timeout=5).close()
        except OSError:
            time.sleep(0.2)
        else:
            return url
    raise SoilIrcError(f"The embedded Prefect server did not start. Its log ends:\n{log.read_text()[-1000:]}")


def _flush_clients() -> None:
    if "prefect.flows" in sys.modules:
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker

        EventsWorker.drain_all(timeout=10)
        APILogWorker.drain_all(timeout=10)


def _die_with_the_caller() -> None:
    """The pipe on standard input closes however the caller ends, even by kill -9."""
    os.read(sys.stdin.fileno(), 1)
    shutil.rmtree(os.environ["PREFECT_HOME"], ignore_errors=True)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_die_with_the_caller, daemon=True).start()
    sys.argv = ["prefect", "server", "start", *sys.argv[1:]]
    runpy.run_module("prefect", run_name="__main__")
