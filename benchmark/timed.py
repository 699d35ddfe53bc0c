"""timed.py REPORT COMMAND...: write the command's seconds, and its largest process's peak bytes.

A program of its own, because a process counts the memory of the one that started it as its own.
"""

import os
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
    seconds = time.perf_counter() - start
    with open(sys.argv[1], "w") as report:
        print(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), file=report)
    sys.exit(os.waitstatus_to_exitcode(status))
