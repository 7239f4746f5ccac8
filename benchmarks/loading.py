"""What the suite costs a run that does not use it. The clock's noise would hide that, so count calls."""

import marshal
import sys
from pathlib import Path

from benchmarks.measuring import HERE, idle_minion, measure
from sandbox.salt import Minion
from sandbox.tap import Tap


def loading(folder: Path) -> None:
    minions = [idle_minion(folder / name, extension=False) for name in ("with", "without")]
    minions[0].configure(module_dirs=[str(HERE.parent)])
    profile = folder / "profile"

    def python_calls(minion: Minion, call: list[str]) -> int:
        for _ in ("to warm Salt's caches", "to count"):
            measure(
                [sys.executable, "-m", "cProfile", "-o", str(profile), *minion.command(*call)], minion, Tap()
            )
        return sum(calls for _, calls, *_ in marshal.loads(profile.read_bytes()).values())

    for call in (["test.ping"], ["state.apply", "idle"], ["sys.list_functions"]):
        loaded, bare = (python_calls(minion, call) for minion in minions)
        seconds = measure(minions[1].command(*call), minions[1], Tap()).seconds
        added = loaded / bare - 1
        print(f"`salt-call {' '.join(call)}` takes {seconds:.1f} s; the suite adds {added:.1%} calls.")
