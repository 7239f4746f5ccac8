import base64
import re
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path as File
from typing import Annotated

import yaml
from pydantic import Field

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.http import segment
from saltinfra.core.plan import Note, Obj, Path
from saltinfra.core.planning.item import Difference, Item
from saltinfra.core.spec import LOCAL, UNSAVED, Entry
from saltinfra.core.values import WordSet
from saltinfra.maas.client import encoded
from saltinfra.maas.maas_kind import MaasKind, trimmed
from saltinfra.maas.step_keys import PROVISIONING

MOST_CHARACTERS = 2_000_000
HEADER = "the script's `MAAS 1.0 script metadata` header"
_FENCE = re.compile(r"#\s*-+\s*(start|end) maas 1\.0 script metadata\s+-", re.IGNORECASE)


class CommissioningScript(Entry):
    """Written as `NAME: FILE`, or with these keys. A change shows the script's digest. A `MAAS 1.0 script
    metadata` header must agree with the name and `description`, and have the `script_type` `commissioning`.
    """

    file: Annotated[str | None, LOCAL] = None
    """A UTF-8 file on the minion, of up to 2 million characters. It is read before the first write."""
    script: Annotated[str | None, UNSAVED] = None
    """The text itself, in place of `file`."""
    description: str = ""
    tags: WordSet[str] = []
    timeout: Annotated[int, Field(ge=0, lt=86400)] = 0
    """Seconds; 0 for no limit."""

    def problems(self) -> Iterator[tuple[Path, str]]:
        if self.file and self.script:
            yield ("file",), "stands beside `script`; keep one"
        if self.file and "://" in self.file:
            yield ("file",), "should be a path on the minion; `file.managed` can put it there"


class CommissioningScripts(MaasKind[CommissioningScript]):
    """Scripts that run while a machine is commissioned."""

    noun = "commissioning_script"
    example = '60-hello: {script: "#!/bin/true", timeout: 60}'
    spec = CommissioningScript
    place = ("region", "commissioning_scripts")
    endpoint = "scripts/"
    required = ("script",)
    gives = (PROVISIONING,)

    def url_of(self, obj: Obj) -> str:
        return f"{self.endpoint}{segment(obj['name'])}"

    def listing(self) -> list[Obj]:
        return self.service.read(self.endpoint, type="commissioning")

    def load(self, obj: Obj) -> Obj:
        whole: Obj = self.client.get(self.url_of(obj), include_script=True)
        return whole | {"script": base64.b64decode(whole["history"][0]["data"]).decode()}

    def is_builtin(self, obj: Obj) -> bool:
        return bool(obj["default"])

    def observe(self, obj: Obj) -> Obj:
        days, _, time = obj["timeout"].rpartition(", ")  # as Python prints a timedelta
        hours, minutes, seconds = map(float, time.split(":"))
        timeout = int(int(days.partition(" ")[0] or 0) * 86400 + hours * 3600 + minutes * 60 + seconds)
        tags = [tag for tag in obj["tags"] if tag != obj["hardware_type_name"].lower()]  # MAAS adds that one
        return super().observe(obj) | {"timeout": timeout, "tags": tags}

    def desired(self, item: Item[CommissioningScript]) -> Obj:
        values = super().desired(item)
        if item.spec.file:
            values["script"] = _read(item.spec.file)
        if values.get("script") is not None:
            values["script"] = trimmed(values["script"]) + "\n"
            if not values["script"].startswith("#!/"):
                raise InfraError("the script should start with `#!/`, as in `#!/bin/sh`")
            self.service.digests[item.path] = _with_digest(values)["script"]
        if "tags" in values:
            added = item.live["hardware_type_name"].lower() if item.live else "node"
            values["tags"] = [tag for tag in values["tags"] if tag != added]
        return values

    def describe(self, item: Item[CommissioningScript], change: Difference) -> tuple[Obj, Obj]:
        """A script is long, and may hold secrets, so the report shows its digest."""
        return _with_digest(change.old), _with_digest(change.new)

    bound = describe

    def check(self, item: Item[CommissioningScript], change: Difference) -> None:
        is_stock = item.live and self.is_builtin(item.live)
        if is_stock and (item.spec.absent or change.values.keys() - {"tags", "timeout"}):
            raise InfraError("is one of MAAS's own scripts, of which only `tags` and `timeout` can change")
        if "name" in change.values and not re.fullmatch(r"(?ai)(?!(none|\d+)$)[\w@%+=:,./-]+", item.name):
            raise InfraError("MAAS takes no script name that is a number or `none`, or has spaces or quotes")
        header, declared = header_of(change.values.get("script", "")), self.desired(item)
        for key in header.keys() & declared.keys() & {"name", "description"}:
            given = str(header[key])
            if (trimmed(given) if key == "description" else given) != trimmed(declared[key]):
                raise InfraError(
                    f"{HEADER} has `{key}: {header[key]}`, and MAAS takes no other; make the two agree"
                )
        if str(header.get("script_type", 0)).lower() not in ("0", "commission", "commissioning"):
            raise InfraError(f"{HEADER} has `script_type: {header['script_type']}`, not `commissioning`")

    def notes(self, item: Item[CommissioningScript], change: Difference) -> Iterator[Note]:
        if change.action == "delete":
            yield item.warning("MAAS deletes its results from every machine that ran it")

    def create(self, item: Item[CommissioningScript], values: Obj) -> Obj:
        return self._send("POST", self.endpoint, values | {"type": "commissioning"})

    def update(self, item: Item[CommissioningScript], values: Obj) -> Obj:
        return self._send("PUT", self.url_of(item.obj), values)

    def export(self, globs: list[str] | None = None) -> Obj:
        return self.entries_for([o for o in self.collection.matching(globs) if not self.is_builtin(o)])

    def _send(self, method: str, url: str, values: Obj) -> Obj:
        form = {k: ",".join(v) if k == "tags" else v for k, v in values.items() if k != "script"}
        # MAAS refuses a description that differs from the header's, even by a final line break.
        if "description" in header_of(values.get("script", "")):
            form.pop("description", None)
        files = {"script": values["script"].encode()} if "script" in values else None
        saved: Obj = self.client.request(method, url, {}, data=encoded(form), files=files)
        return saved


def header_of(script: str) -> Obj:
    """The metadata header, which MAAS reads when the script is uploaded."""
    lines = script.splitlines()[1:]
    fences = [index for index, line in enumerate(lines) if _FENCE.search(line)]
    start, end, *_ = *fences, len(lines), len(lines)
    between = [line for line in lines[start + 1 : end] if line.strip()]
    if not all("#" in line for line in between):
        raise InfraError(f"every line in {HEADER} should start with `#`; is its `End` line missing?")
    try:
        header = yaml.safe_load("".join(f"{line.partition('#')[2]}\n" for line in between))
    except yaml.YAMLError:
        raise InfraError(f"{HEADER} is not valid YAML") from None
    return header if isinstance(header, dict) else {}


def _with_digest(values: Obj) -> Obj:
    text = values.get("script")
    return values | {"script": f"sha256:{sha256(text.encode()).hexdigest()[:12]}"} if text else values


def _read(path: str) -> str:
    try:
        with File(path).open(encoding="utf-8-sig") as file:
            text = file.read(MOST_CHARACTERS + 1)
    except OSError as error:
        raise InfraError(f"cannot read {path}: {error.strerror}", Failure.MISSING) from None
    except UnicodeDecodeError:
        raise InfraError(f"{path} is not UTF-8 text") from None
    if len(text) > MOST_CHARACTERS:
        raise InfraError(f"{path} has more than {MOST_CHARACTERS:,} characters")
    return text
