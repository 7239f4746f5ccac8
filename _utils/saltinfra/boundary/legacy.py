"""The modules of `saltinfra.maas.legacy`, each imported when a function first uses it.

So a loader file can write `legacy.images.get_rack` and still load without MAAS's schema and libraries.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "addresses",
    "images",
    "machines",
    "network",
    "pipeline",
    "sshkeys",
    "storage",
]

if TYPE_CHECKING:
    from saltinfra.maas.legacy import (
        addresses,
        images,
        machines,
        network,
        pipeline,
        sshkeys,
        storage,
    )
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(name)
        return import_module(f"saltinfra.maas.legacy.{name}")
