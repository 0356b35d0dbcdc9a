import subprocess
import sys

INTERRUPTED_IN_A_FINALISER = """
import signal, time
from flows.cli import main
from flows.cli.app import app

class Finalised:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

@app.command()
def linger():
    Finalised()
    time.sleep(30)

main()
"""


def test_ctrl_c_stops_a_command_wherever_it_lands():
    result = subprocess.run([sys.executable, "-c", INTERRUPTED_IN_A_FINALISER, "linger"], capture_output=True)
    assert (result.returncode, result.stderr) == (130, b"")
