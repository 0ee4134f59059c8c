"""Starts the `landfall` binary that lies beside this file."""

import os
import signal
import subprocess
import sys


def main() -> int:
    binary = os.path.join(os.path.dirname(__file__), "landfall")
    if os.name != "nt":
        os.execv(binary, ["landfall", *sys.argv[1:]])
    # Windows cannot replace a process. Ctrl-C reaches the binary too, and this ends when that does.
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.call([f"{binary}.exe", *sys.argv[1:]])
