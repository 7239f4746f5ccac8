"""`timed.py COMMAND...` prints the command's seconds, its seconds on the processor, and its peak megabytes.

It is a process of its own because a child's peak starts at its parent's, and ours holds the simulators.
"""

import resource
import subprocess
import sys
import time

started = time.perf_counter()
done = subprocess.run(sys.argv[1:], stdin=subprocess.DEVNULL, capture_output=True, text=True)
if done.returncode:
    sys.exit(f"{sys.argv[1:]} failed:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
seconds, used = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
print(seconds, used.ru_utime + used.ru_stime, used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
