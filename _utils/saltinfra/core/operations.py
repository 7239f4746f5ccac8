"""What a caller can ask of a service: a whole tree, one resource, a listing, an export or an action."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import reduce
from typing import Any

from pydantic import ValidationError, validate_call

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.expansion import ReadFile
from saltinfra.core.plan import Event, Failed, Obj, Path, dotted
from saltinfra.core.planning.kind import Kind
from saltinfra.core.progress import Progress
from saltinfra.core.reading import Reader, canonical, flag
from saltinfra.core.run import Planner, Run
from saltinfra.core.secrets import HIDDEN, scrubbed, url_passwords
from saltinfra.core.service import Service
from saltinfra.core.spec import SECRET, Spec, secrets_of, shapes

Line = list[type[Kind[Any, Any]]]  # a kind after its ancestors, as `Service.lineage` gives it


@dataclass
class Operations:
    service_type: type[Service[Any]]
    root: Path
    settings: Obj
    context: Obj
    secrets: set[str]
    read_file: ReadFile
    prepare: Callable[[Service[Any]], None] = lambda service: None  # the boundary adds what comes from Salt

    def converge(self, tree: Obj, test: bool, only: list[str] | None = None, full: bool = False) -> Obj:
        return self.start(tree, lambda service: service.plan(), only).finish(test, full)

    def validate(self, tree: Obj) -> Obj:
        """Report all that can be checked without a server."""
        return self.start(tree, lambda service: service.foreseen_failures()).finish(test=True)

    def converge_one(self, noun: str, name: str, entry: Obj, test: bool, is_new: bool = False) -> Obj:
        """Converge a tree that holds only this entry. Its arguments name its parents, which must exist."""
        line = self.service_type.lineage(noun)
        is_absent = flag("absent", entry.get("absent", False))
        declared = _declared(line[-1].spec, entry)
        try:
            name, entry = line[-1].locate(self.open(), name, dict(entry))
        except InfraError as error:
            if error.failure is not Failure.MISSING:
                raise
            failures: list[Event] = [] if is_absent else [Failed((*self.root, noun, name), error)]
            run = Run(self.root, None, failures, lambda service: (), self.secrets, self._progress)
            return run.finish(test) | dict(self._echoed(declared))
        names = [*self._parents(line, entry), name]
        tree, below_root = entry, list[str]()
        for kind, key in reversed(list(zip(line, names, strict=True))):
            keys = kind.place if kind.is_single else (*kind.place, key)
            below_root[:0] = keys
            for outer in reversed(keys):
                tree = {outer: tree}
            tree = tree if kind is line[0] else tree | {"existing": True}
        path = (*self.root, *below_root)

        def plan(service: Service[Any]) -> Iterable[Event]:
            service.is_partial, service.must_be_new = True, path if is_new else None
            for event in service.plan():
                # An object whose parent is missing is absent already, so that is no error.
                if not (is_absent and isinstance(event, Failed) and event.error.failure is Failure.MISSING):
                    yield event

        result = self.start(tree, plan).finish(test) | {"path": dotted(path)}
        return result | dict(self._echoed(declared)) if result["errors"] else result

    def _echoed(self, value: Any) -> Any:
        """Input that goes back to the caller. It may not have been validated, so any text can be a secret."""
        if isinstance(value, dict):
            return {key: self._echoed(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return list(map(self._echoed, value))
        return self.scrubbed(value) if isinstance(value, str) else value

    def listing(self, noun: str, arguments: Obj) -> list[Obj]:
        return self._kind(noun, "", arguments)[0].collection.live

    def get(self, noun: str, name: str, arguments: Obj) -> Obj:
        kind, name = self._kind(noun, name, arguments)
        collection = kind.collection
        if kind.is_single and not collection.live:
            raise InfraError(f"there is no {kind.label} in {dotted(collection.path[:-1])}", Failure.MISSING)
        return kind.load(collection.live[0] if kind.is_single else collection.find(name).obj)

    def export(self, kinds: list[str] | None, names: list[str] | None) -> Obj:
        service = self.open()
        by_word = {word: kind for kind in service.kinds for word in (kind.noun, kind.place[-1])}
        if unknown := [word for word in kinds or () if word not in by_word]:
            choices = ", ".join(kind.place[-1] for kind in service.kinds)
            raise InfraError(f"cannot export `{unknown[0]}`; the kinds are {choices}")
        tree: Obj = {}
        usual = [kind for kind in service.kinds if kind.is_exported_unasked]
        chosen, keys = dict.fromkeys([by_word[word] for word in kinds] if kinds else usual), list[str]()
        for kind in chosen:
            if entries := service.kind(kind).export(names):
                keys += entries
                holder = reduce(lambda holder, key: holder.setdefault(key, {}), kind.place[:-1], tree)
                holder[kind.place[-1]] = entries[""] if kind.is_single else entries
        for glob in names or ():
            # An object can match by another name than its key, as a machine does with its domain.
            is_key = any(fnmatchcase(key, glob) for key in keys)
            if not (is_key or (tree and any(service.kind(kind).export([glob]) for kind in chosen))):
                service.warn(f"`name={glob}` matches nothing to export; leave `name` out to see the names")
        if any(url_passwords(tree)):
            service.warn(f"a password in a URL is exported as {HIDDEN}; put it back before you apply this")
        return {self.root[0]: tree}

    def query(self, function: Callable[..., Any], arguments: Obj) -> Any:
        """Call `function(service, **arguments)`; the arguments are read as its annotations direct."""
        return _checked(function, self.open(), arguments)

    def act(self, function: Callable[..., Iterable[Event]], arguments: Obj, test: bool, tree: Obj) -> Obj:
        """Like `query`, for a function that yields a plan."""
        return self.start(tree, lambda service: _checked(function, service, arguments)).finish(test)

    def start(
        self, tree: Obj, planner: Planner, only: list[str] | None = None, remarks: Iterable[Event] = ()
    ) -> Run:
        """Read the input. `remarks` are on any further input, and an error among them stops the run too."""
        expansion = self.service_type.expand(tree, self.root, self.read_file)
        self.secrets.update(expansion.secrets)
        if expansion.errors:
            self.secrets.update(url_passwords(tree))
            return Run(self.root, None, [*remarks, *expansion.errors], planner, self.secrets, self._progress)
        service, reader = self._read(expansion.tree, only)
        found = [*remarks, *reader.warnings, *reader.errors, *(service.check_prune() if service else ())]
        is_valid = not any(isinstance(event, Failed) for event in found)
        usable, origin = (service, expansion.origin) if is_valid else (None, expansion.origin_of_bad_input)
        return Run(self.root, usable, found, planner, self.secrets, self._progress, origin)

    def open(self) -> Service[Any]:
        """The service, with settings and no tree."""
        service, reader = self._read({}, None)
        if service is None:
            raise InfraError("\n".join(f"{dotted(failed.path)}: {failed.error}" for failed in reader.errors))
        return service

    def scrubbed(self, text: str) -> str:
        return scrubbed(text, self.secrets)

    @property
    def _progress(self) -> Progress | None:
        return self.context.get("progress")

    def _read(self, tree: Obj, only: list[str] | None) -> tuple[Service[Any] | None, Reader]:
        raw = self.settings | tree
        self.secrets.update(url_passwords(raw))
        lenient = next(
            (value for key, value in raw.items() if canonical(key) == "ignore_unknown_keys"), False
        )
        reader = Reader(flag("ignore_unknown_keys", lenient or False))
        declared = reader.read(self.service_type.tree_spec, raw, self.root)
        if declared is None:
            return None, reader
        service = self.service_type(self.root, declared, self.context, only)
        self.secrets.update(secrets_of(declared))
        service.secrets = self.secrets
        self.prepare(service)
        return service, reader

    def _parents(self, line: Line, arguments: Obj) -> list[str]:
        """Takes the parents' names out of `arguments`."""
        if lacking := [kind.noun for kind in line[:-1] if arguments.get(kind.noun) is None]:
            raise InfraError(f"`{lacking[-1]}` is required, to say where the {line[-1].noun} belongs")
        return [str(arguments.pop(kind.noun)) for kind in line[:-1]]

    def _kind(self, noun: str, name: str, arguments: Obj) -> tuple[Kind[Any, Any], str]:
        """The kind's collection under the parents that `arguments` name."""
        service, line = self.open(), self.service_type.lineage(noun)
        name, arguments = line[-1].locate(service, name, dict(arguments))
        kind = service.kind(line[0])
        for parent, child in zip(self._parents(line, arguments), line[1:], strict=True):
            item = kind.collection.find(parent)
            item.live = kind.load(item.obj)
            kind = kind.below(item, child)
        if arguments:
            raise InfraError(f"unknown argument `{next(iter(arguments))}`")
        return kind, name


def _declared(spec: type[Spec], entry: Obj) -> Obj:
    """The entry's own fields, for the preview of a resource whose parent does not exist yet."""
    fields = {key: shape for key, shape in shapes(spec).items() if shape.is_field and key in entry}
    is_plain = {key: shape.form != "spec" and SECRET not in shape.traits for key, shape in fields.items()}
    return {"declared": {key: entry[key] if is_plain[key] else HIDDEN for key in fields}}


def _checked(function: Callable[..., Any], service: Service[Any], arguments: Obj) -> Any:
    """Call the function with its arguments validated against its annotations."""
    checked = validate_call(config={"arbitrary_types_allowed": True, "coerce_numbers_to_str": True})(function)
    try:
        return checked(service, **arguments)
    except ValidationError as invalid:
        problems = (
            f"`{error['loc'][0]}`: {error['msg'].removeprefix('Value error, ')}" for error in invalid.errors()
        )
        raise InfraError("; ".join(problems)) from None
