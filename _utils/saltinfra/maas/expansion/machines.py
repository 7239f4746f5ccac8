"""Merges each machine's templates, its row of the sheet and its own entry into one entry."""

from functools import partial, reduce
from typing import Any

from saltinfra.core.errors import InfraError
from saltinfra.core.expansion import Expansion, ReadFile
from saltinfra.core.messages import did_you_mean, some
from saltinfra.core.plan import Failed, Obj, Path
from saltinfra.core.reading import MAX_VALUES, Reader, canonical, merged
from saltinfra.maas.expansion.layers import Layer, origin, standard
from saltinfra.maas.expansion.sheet import MAX_BYTES, MachinesFrom, Sheet

MAX_TEMPLATE_DEPTH = 32
KEYS = ("machines", "machine_templates", "machines_from", "machine_groups")
NOT_A_MAPPING = "should be a mapping (`key: value` lines)"
TOO_LARGE = f"with their templates, they hold more than {MAX_VALUES:,} values"


def expanded(tree: Obj, root: Path, read_file: ReadFile) -> Expansion:
    """The tree with its templates and its sheet merged into the machines, and into each group's `machine`."""
    region_key = next((key for key in tree if canonical(key) == "region"), "")
    region = tree.get(region_key)
    if not isinstance(region, dict):
        return Expansion(tree)
    own = {canonical(key): value for key, value in region.items() if canonical(key) in KEYS}
    entries = own["machines"].values() if isinstance(own.get("machines"), dict) else ()
    if own.keys() <= {"machines"} and not any(map(_names_template, entries)):
        return Expansion(tree)
    machines = Expander((*root, "region"))
    for key, value in region.items():
        if canonical(key) in KEYS and own[canonical(key)] != value:
            machines.refuse((key,), f"`{canonical(key)}` is given twice, with different values; keep one")
    rest = {key: value for key, value in region.items() if canonical(key) not in KEYS}
    rest |= machines.expand(own, read_file)
    origins = machines.origin, partial(machines.origin, is_bad_input=True)
    return Expansion(tree | {region_key: rest}, machines.errors, machines.secrets, *origins)


def _names_template(entry: Any) -> bool:
    return isinstance(entry, dict) and "template" in map(canonical, entry)


class Expander:
    def __init__(self, region: Path) -> None:
        self.errors: list[Failed] = []
        self.secrets: set[str] = set()
        self._region = region
        self._templates: dict[str, Layer] = {}
        self._layers: dict[str, list[Layer]] = {}  # by machine, the lowest first
        self._group_layers: dict[str, list[Layer]] = {}  # the same by group, for its members

    def refuse(self, path: Path, message: object) -> None:
        self.errors.append(Failed((*self._region, *path), InfraError(str(message))))

    def origin(self, path: Path, message: str, is_bad_input: bool = False) -> str:
        depth = len(self._region) + 1
        if path[:depth] == (*self._region, "machine_groups") and path[depth + 1 : depth + 2] == ("machine",):
            return origin(self._group_layers.get(path[depth], []), path[depth + 2 :], message, is_bad_input)
        if path[:depth] != (*self._region, "machines") or len(path) == depth:
            return ""
        return origin(self._layers.get(path[depth], []), path[depth + 1 :], message, is_bad_input)

    def expand(self, own: Obj, read_file: ReadFile) -> Obj:
        """What the region gets in place of its `own` keys: `machines` and `machine_groups`, if declared."""
        templates = self._entries("machine_templates", own.get("machine_templates"))
        self._templates = {name: Layer(keys, f"template `{name}`") for name, keys in templates.items()}
        chains = {name: self._chain(name) for name in self._templates}
        found = self._machines(own, chains, read_file)
        if "machine_groups" in own:
            found["machine_groups"] = self._groups(own["machine_groups"], chains)
        return found

    def _groups(self, raw: Any, chains: dict[str, list[Layer]]) -> Any:
        """What is not a mapping is left for the schema to refuse."""
        if not isinstance(raw, dict):
            return raw
        groups, values = dict(raw), 0
        for name, group in raw.items():
            if not isinstance(group, dict):
                continue
            spellings = {canonical(key): key for key in group}
            template, key = group.get(spellings.get("template")), spellings.get("machine", "machine")
            if not isinstance(own := group.get(key) or {}, dict):
                continue
            try:
                layers = [Layer(standard(own))]
                if (template := layers[0].keys.get("template", template)) is not None:
                    layers[:0] = chains[self._template_name(template)]
            except InfraError as error:
                self.refuse(("machine_groups", str(name)), error)
                continue
            self._group_layers[str(name)] = layers
            groups[name] = group | {key: _merged_entry(layers)}
            values += sum(layer.size for layer in layers)
            if values > MAX_VALUES:
                self.refuse(("machine_groups",), TOO_LARGE)
                break
        return groups

    def _machines(self, own: Obj, chains: dict[str, list[Layer]], read_file: ReadFile) -> Obj:
        rows = self._rows(own["machines_from"], read_file) if "machines_from" in own else {}
        if own.get("machines", {}) is None and rows:
            # An empty Jinja loop leaves null, and `prune` would take the sheet for all that is declared.
            self.refuse(("machines",), "is empty; beside `machines_from`, write `{}` or leave the key out")
        if own.get("machines") is None and not rows:
            return {"machines": None} if "machines" in own else {}
        entries = self._entries("machines", own.get("machines"))
        if self.errors:
            return {}
        # Rows come last, since a duplicate is reported at the later machine, and should name its cell.
        self._layers = {name: [Layer(keys)] for name, keys in entries.items()}
        spellings = {name.lower(): name for name in entries}
        for name, row in rows.items():
            name = spellings.get(name.lower(), name)
            self._layers[name] = [row, *self._layers.pop(name, [])]
        machines, values = {}, 0
        for name in self._layers:
            machines[name] = self._merge(name, chains)
            values += sum(layer.size for layer in self._layers[name])
            if values > MAX_VALUES:
                self.refuse(("machines",), TOO_LARGE)
                return {}
        return {"machines": machines}

    def _entries(self, collection: str, raw: Any) -> dict[str, Obj]:
        if not isinstance(raw, dict):
            if raw not in (None, []):
                self.refuse((collection,), NOT_A_MAPPING)
            return {}
        entries: dict[str, Obj] = {}
        for key, entry in raw.items():
            try:
                if key is None or isinstance(key, bool | float):
                    raise InfraError("should be text: quote the name")
                if str(key) in entries:
                    raise InfraError("is declared twice; keep one")
                entries[str(key)] = {}
                if not isinstance(entry, dict) and entry not in (None, []):
                    raise InfraError(NOT_A_MAPPING)
                entries[str(key)] = standard(entry or {})
            except InfraError as error:
                self.refuse((collection, str(key)), error)
        return entries

    def _rows(self, raw: Any, read_file: ReadFile) -> dict[str, Layer]:
        """A sheet that gives no machine is an error, which stops the run before anything can be pruned."""
        reader = Reader()
        source = reader.read(MachinesFrom, raw or {}, (*self._region, "machines_from"))
        self.errors += reader.errors
        if source is None:
            return {}
        try:
            sheet = Sheet(source, read_file(source.csv, MAX_BYTES))
        except InfraError as error:
            self.refuse(("machines_from", "csv"), f"{source.csv} {error}")
            return {}
        self.secrets |= sheet.secrets
        for problem in sheet.problems:
            self.refuse(("machines_from", "csv"), f"{source.csv}, {problem}")
        return sheet.rows

    def _template_name(self, value: Any) -> str:
        if not isinstance(value, str | int):
            raise InfraError("should be the name of one template")
        if str(value) not in self._templates:
            # Spreadsheets capitalise what is typed into them.
            if len(alike := [name for name in self._templates if name.lower() == str(value).lower()]) == 1:
                return alike[0]
            known = f"; there are {some(self._templates)}" if self._templates else " in this tree"
            hint = did_you_mean(value, self._templates) or known
            raise InfraError(f"there is no template `{value}`{hint}")
        return str(value)

    def _chain(self, name: str) -> list[Layer]:
        """The template after those that it builds on."""
        names = [name]
        try:
            while (parent := self._templates[names[-1]].keys.get("template")) is not None:
                names.append(self._template_name(parent))
                if names[-1] in names[:-1]:
                    raise InfraError(f"the templates form a circle: {' -> '.join(names)}")
                if len(names) > MAX_TEMPLATE_DEPTH:
                    raise InfraError(f"templates are nested more than {MAX_TEMPLATE_DEPTH} levels deep")
        except InfraError as error:
            self.refuse(("machine_templates", names[-1], "template"), error)
        return [self._templates[each] for each in reversed(names)]

    def _merge(self, name: str, chains: dict[str, list[Layer]]) -> Obj:
        layers = self._layers[name]
        chooser = next((layer for layer in reversed(layers) if "template" in layer.keys), None)
        if chooser and chooser.keys["template"] is not None:
            try:
                layers[:0] = chains[self._template_name(chooser.keys["template"])]
            except InfraError as error:
                place = chooser.place_of(("template",))
                self.refuse(("machines", name, "template"), f"{error} (from {place})" if place else error)
        return _merged_entry(layers)


def _merged_entry(layers: list[Layer]) -> Obj:
    entry = reduce(merged, (layer.keys for layer in layers))
    return {key: value for key, value in entry.items() if key != "template"}
