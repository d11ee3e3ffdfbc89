"""Times one command as a whole process.

It is also the small program that starts the command: a child's peak memory begins at its parent's,
and the benchmark itself is large.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass


@dataclass
class Usage:
    seconds: float
    cpu_seconds: float
    peak_mb: float


def measure(command, log, env=None):
    """The command's standard output is dropped if `log` is None."""
    launcher = [sys.executable, "-S", __file__, log or os.devnull, *map(str, command)]
    result = subprocess.run(launcher, capture_output=True, text=True, env={**os.environ, **(env or {})})
    if result.returncode != 0:
        output = log.read_text(errors="replace")[-4000:] if log else ""
        raise RuntimeError(f"{command[0]} failed:\n{result.stderr[-4000:]}{output}")
    return Usage(*json.loads(result.stdout))


def median(usages):
    return Usage(
        statistics.median(usage.seconds for usage in usages),
        statistics.median(usage.cpu_seconds for usage in usages),
        max(usage.peak_mb for usage in usages),
    )


if __name__ == "__main__":
    with open(sys.argv[1], "wb") as output:
        started = time.perf_counter()
        child = subprocess.Popen(sys.argv[2:], stdin=subprocess.DEVNULL, stdout=output)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
    print(json.dumps([seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6]))
    sys.exit(os.waitstatus_to_exitcode(status))
