"""Runs `factstream` with each argument's words, in one process, and prints the seconds of each."""

import shlex
import sys
import time
from contextlib import redirect_stdout

from factstream.cli.main import main

if __name__ == "__main__":
    for line in sys.argv[1:]:
        started = time.perf_counter()
        with redirect_stdout(sys.stderr):
            if status := main(shlex.split(line)):
                sys.exit(status)
        print(time.perf_counter() - started)
