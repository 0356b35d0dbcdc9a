import signal

import psutil
import pytest

from tests.support.prefect import in_background
from tests.support.servers import wait_until


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_the_embedded_server_ends_with_its_command(new_store, tmp_path, ending):
    env = {"TMPDIR": str(tmp_path), "PREFECT_HOME": str(tmp_path)}
    with in_background("flows.cli", "watch", new_store, log=tmp_path / "log", env=env) as watch:
        servers = wait_until(
            lambda: [each for each in psutil.Process(watch.pid).children() if "flows.embedded_server" in each.cmdline()]
        )
        watch.send_signal(ending)
        wait_until(lambda: not servers[0].is_running() or servers[0].status() == psutil.STATUS_ZOMBIE)
        wait_until(lambda: not list(tmp_path.glob("soil-irc-prefect-*")))
