"""The ``soil-irc`` command. Each command imports what it needs when it runs, so that ``--help`` is quick."""

import atexit
import gc
import os
import signal
import sys
import threading

from irc_core.errors import SoilIrcError


def main() -> None:
    gc.set_threshold(50_000)  # the libraries' imports make many objects, and little garbage
    atexit.register(gc.freeze)  # nor need they be searched once more at the end
    sys.unraisablehook = _repeat_a_lost_interrupt
    from flows.cli.app import app

    try:
        app(prog_name="soil-irc")
    except SoilIrcError as error:
        from flows.cli.console import say_error

        say_error(str(error))
        sys.exit(1)


def _repeat_a_lost_interrupt(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that lands in a finaliser, and every import runs one."""
    if lost.exc_type is KeyboardInterrupt:
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    else:
        sys.__unraisablehook__(lost)
