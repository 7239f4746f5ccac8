"""Reads a call's settings, tree and arguments from Salt's pillar, config and `**kwargs`."""

from collections.abc import Mapping
from difflib import get_close_matches
from functools import cache, partial
from typing import Any

from salt.version import __saltstack_version__ as SALT_VERSION

from saltinfra.boundary import libraries
from saltinfra.boundary.files import read_file
from saltinfra.boundary.progress import PROGRESS
from saltinfra.boundary.sources import is_reinstalling, read_source
from saltinfra.core.call import Call, plain_copy
from saltinfra.core.errors import InfraError
from saltinfra.core.interruption import Interruption
from saltinfra.core.messages import NOTHING_DECLARED, did_you_mean, some
from saltinfra.core.once import computed_once
from saltinfra.core.operations import Operations
from saltinfra.core.plan import Obj
from saltinfra.core.reading import canonical, flag, merged
from saltinfra.core.service import Service

INTERRUPTION = "saltinfra.interruption"  # in `__context__`, for all services


def check_pillar(pillar: Mapping[str, Any]) -> None:
    """A partly rendered pillar could lead to the wrong account, or to pruning too much."""
    if errors := pillar.get("_errors"):
        raise InfraError(f"the pillar failed to render: {some(errors)}")


class SaltCall(Call):
    def __init__(
        self, key: str, service: type[Service[Any]], dunders: Mapping[str, Any], kwargs: Obj, tree: Obj | None
    ) -> None:
        self.dunders, self.whole_pillar = dunders, dunders["__pillar__"]
        self.arguments = plain_copy("the call", {k: v for k, v in kwargs.items() if not k.startswith("__")})
        test, self.profile = self.arguments.pop("test", None), self.arguments.pop("profile", None)
        self.test = bool(dunders["__opts__"].get("test")) if test is None else flag("test", test)
        self._key = key if self.profile is None else str(self.profile)
        self._tree_keys = service.tree_spec.model_fields.keys() - service.settings_spec.model_fields.keys()
        pillar, config = dunders["__pillar__"], dunders["__opts__"]
        check_pillar(pillar)
        self._layers = [self._section(pillar), self._section(config)]
        if self.profile is not None and not any(self._layers):
            hint = did_you_mean(self._key, pillar)
            raise InfraError(f"there is no profile `{self._key}` in the minion's config or the pillar{hint}")
        self._given = None if tree is None else _mapping("`tree`", tree)
        settings: Obj = {}
        for layer in [*self._layers, self._given or {}]:
            # Unknown keys go with the settings, so that a misspelt one is refused on every call.
            own = {canonical(k): v for k, v in layer.items() if canonical(k) not in self._tree_keys}
            settings = merged(settings, plain_copy(f"`{self._key}`", own))
        settings |= {key: self.arguments.pop(key) for key in service.call_settings if key in self.arguments}
        context = dunders["__context__"].setdefault(f"saltinfra.{key}.{self._key}", {})
        context["interruption"] = dunders["__context__"].setdefault(INTERRUPTION, Interruption())
        context["progress"] = dunders["__context__"].get(PROGRESS)
        # A file is read once, so a section that is planned again, in a thread, sees the same contents.
        files = cache(partial(read_file, dunders))
        self.operations = Operations(service, (self._key,), settings, context, set(), files, self._prepare)

    @computed_once
    def tree(self) -> Obj:
        """The resources: those of the `tree` argument, or else of the pillar and the config."""
        tree: Obj = {}
        for layer in self._layers if self._given is None else [self._given]:
            own = {key: value for key, value in layer.items() if canonical(key) in self._tree_keys}
            tree = merged(tree, plain_copy(f"`{self._key}`", own))
        return tree

    def warn_if_empty(self, report: Obj) -> Obj:
        """Add a warning if nothing is declared, since a misspelt top-level key would look like success."""
        if self.tree:
            return report
        comment = NOTHING_DECLARED
        others = [str(key) for key in self.whole_pillar if key != self._key]
        if self._given is None and (close := get_close_matches(self._key, others, n=1, cutoff=0.7)):
            comment += f", but the pillar has `{close[0]}`; did you mean `{self._key}`?"
        warning = {"path": self._key, "resource": None, "comment": comment}
        return report | {"warnings": [*report["warnings"], warning]}

    @staticmethod
    def check(arguments: tuple[Any, ...]) -> None:
        """Refuse positional arguments that are not plain data."""
        plain_copy("the call", arguments)

    def _prepare(self, service: Service[Any]) -> None:
        """Give the service what it takes from outside its own key."""
        service.read_source = partial(read_source, self)
        service.is_reinstalling = partial(is_reinstalling, self)
        if hasattr(service, "pool_names"):
            service.pool_names = _pool_names(self.pillar("address_pool"))
        if getattr(service.declared, "certificates", None):
            libraries.require("octavia:certificates")
        if hasattr(service, "salt_version"):
            service.salt_version = (SALT_VERSION.major, SALT_VERSION.minor or 0)

    def _section(self, source: Mapping[Any, Any]) -> Obj:
        """What stands under the key, with flat keys such as `maas.url`."""
        texts = [key for key in source if isinstance(key, str)]
        if self._key not in source and (near := [key for key in texts if canonical(key) == self._key]):
            raise InfraError(f"the top-level key `{near[0]}` should be written `{self._key}`")
        prefix = f"{self._key}."
        flat = {key.removeprefix(prefix): source[key] for key in texts if key.startswith(prefix)}
        return _mapping(f"`{self._key}`", source.get(self._key) or {}) | flat


def _pool_names(networks: Any) -> set[str]:
    """The address pool's host names.

    The pool is not validated: a mistake must not stop other work, or let `prune` delete the names.
    """
    names: set[str] = set()
    for network in networks.values() if isinstance(networks, dict) else ():
        for key, hosts in network.items() if isinstance(network, dict) else ():
            names.update(map(str, hosts) if isinstance(hosts, dict | list) else [str(key)])
    return {name.strip().lower().removesuffix(".") for name in names}


def _mapping(what: str, value: Any) -> Obj:
    if not isinstance(value, Mapping):
        raise InfraError(f"{what} should be a mapping (`key: value` lines)")
    return dict(value)
