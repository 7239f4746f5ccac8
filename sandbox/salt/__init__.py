"""Real Salt, run from the checkout by any user: masterless, behind a master, or in this process."""

from sandbox.salt.commands import Minion, Result
from sandbox.salt.daemons import Master, master
from sandbox.salt.loaded import LoadedSalt

__all__ = ["LoadedSalt", "Master", "Minion", "Result", "master"]
