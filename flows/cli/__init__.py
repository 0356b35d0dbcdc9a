"""The ``soil-irc`` command. Each command imports what it needs when it runs, so that ``--help`` is quick."""

import os
import signal
import sys
import threading

from irc_core.errors import SoilIrcError


def main() -> None:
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
