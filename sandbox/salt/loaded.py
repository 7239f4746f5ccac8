"""Salt's real loader in this process, for tests that cannot afford a second for each call."""

import copy
import inspect
from collections.abc import MutableMapping
from functools import cache, cached_property  # noqa: TID251 (no threads here)
from pathlib import Path
from typing import Any

from sandbox.salt.commands import GRAINS, Minion


class LoadedSalt:
    """Calls functions and states as one job each, with `pillar` and the minion options in `config`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.pillar: dict[Any, Any] = {}
        self.config: dict[str, Any] = {}
        self._context: dict[str, Any] = {}
        self._last_options: dict[str, Any] = {}

    def call(self, fun: str, /, *args: Any, **kwargs: Any) -> Any:
        """Call an execution function. Its exceptions are not caught."""
        self._new_job(self.config)
        return self.function(fun)(*args, **kwargs)

    def function(self, fun: str) -> Any:
        return self._loaders["modules"][fun]

    def state(self, fun: str, /, name: str = "sandbox", test: bool = False, **kwargs: Any) -> Any:
        """Call a state function, and return its result untouched by Salt's state compiler."""
        self._new_job({**self.config, "test": True} if test else self.config)
        return self._loaders["states"][fun](name=name, **kwargs)

    @cached_property
    def _defaults(self) -> dict[str, Any]:
        import salt.config

        options = salt.config.minion_config(str(Minion(self.folder).config_file))
        return {**options, "grains": {**GRAINS, "id": options["id"]}, "pillar": {}, "test": False}

    @cached_property
    def _loaders(self) -> dict[str, Any]:
        import salt.loader

        options = copy.deepcopy(self._defaults)
        utils = salt.loader.utils(options, context=self._context)
        modules = salt.loader.minion_mods(options, utils=utils, context=self._context)
        states = salt.loader.states(options, modules, utils, {}, context=self._context)
        # Salt 3008 gives execution modules a second loader as their `__salt__`.
        return {"modules": modules, "states": states, "inner": modules.pack.get("__salt__", modules)}

    def _new_job(self, options: dict[str, Any]) -> None:
        self._context.clear()
        pillar = _as_from_master(copy.deepcopy(self.pillar))
        for loader in self._loaders.values():
            loader.pack["__pillar__"] = pillar
        if options != self._last_options:
            for held in self._copies_of_options():
                for key in self._last_options:
                    held.pop(key, None)
                held.update({key: self._defaults[key] for key in self._last_options if key in self._defaults})
                held.update(copy.deepcopy(options))
            self._last_options = copy.deepcopy(options)

    def _copies_of_options(self) -> list[MutableMapping[str, Any]]:
        """Each loader, and each module that it has loaded, has a copy of its own."""
        copies = []
        for loader in self._loaders.values():
            copies += [loader.opts, loader.pack["__opts__"]]
            scopes = {id(scope): scope for scope in map(_globals_of, loader._dict.values())}.values()
            copies += [scope["__opts__"] for scope in scopes if isinstance(scope.get("__opts__"), dict)]
        return list({id(held): held for held in copies}.values())


@cache
def _globals_of(function: Any) -> dict[str, Any]:
    return getattr(inspect.unwrap(function), "__globals__", {})


def _as_from_master(pillar: dict[Any, Any]) -> Any:
    """From Salt 3008, a master's pillar comes in containers that print as asterisks."""
    try:
        from salt.utils.secret import hide
    except ImportError:
        return pillar
    return hide(pillar)
