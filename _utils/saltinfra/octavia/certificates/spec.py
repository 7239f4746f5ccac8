"""An entry of `certificates`, and the files that it names."""

import codecs
import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field

from saltinfra.core.errors import InfraError
from saltinfra.core.expansion import Expansion, ReadFile
from saltinfra.core.plan import Failed, Obj, Path
from saltinfra.core.reading import canonical, flag
from saltinfra.core.spec import LOCAL, SECRET, Entry

MOST_BYTES = 1_000_000
PEM_KEYS = ("certificate", "private_key", "intermediates")

# Each is secret, since one file often holds both a certificate and its key.
Pem = Annotated[Annotated[str, Field(max_length=MOST_BYTES)] | None, SECRET, LOCAL]


class Certificate(Entry):
    aliases = {"cert": "certificate", "key": "private_key", "chain": "intermediates"}
    advice = {f"{key}_file": f"`{key}` takes a file's path too" for key in PEM_KEYS}

    certificate: Pem = None
    """PEM, or a file of PEM: an absolute path or a `salt://` URL. It may hold the chain and the key too,
    in any order. Line ends, indentation and text around the blocks do not matter. Each of these values may
    have up to 1,000,000 bytes and 200 blocks."""
    private_key: Pem = None
    """PEM or a file, with an RSA or ECDSA key. A CA that only verifies clients or members has none."""
    intermediates: Pem = None
    """PEM or a file: the certificates between this one and its root, in any order."""
    passphrase: Annotated[str | None, SECRET, LOCAL] = None
    """For an encrypted key."""

    def problems(self) -> Iterator[tuple[Path, str]]:
        if self.id:
            yield ("id",), "a certificate is found by its name alone, since each renewal has another id"
        is_declared = any(map(self.has, (*PEM_KEYS, "passphrase")))
        if is_declared and not (self.certificate or self.absent):
            yield ("certificate",), "is missing or empty"


def with_files(tree: Obj, root: Path, read_file: ReadFile) -> Expansion:
    """The tree, with each file's text in place of its name. What is malformed is left to validation."""
    errors: list[Failed] = []

    def read(key: Any, value: Any, path: Path) -> Any:
        is_pem_key = Certificate.aliases.get(canonical(key), canonical(key)) in PEM_KEYS
        if is_pem_key and isinstance(value, str) and re.fullmatch(r"(/|salt://).*", value.strip()):
            try:
                return value if "-----BEGIN" in value else _text(read_file(value.strip(), MOST_BYTES))
            except InfraError as error:
                errors.append(Failed((*path, str(key)), InfraError(f"what it names {error}")))
        return value

    def entry(raw: Any, path: Path) -> Any:
        if not isinstance(raw, dict) or _may_be_absent(raw):
            return raw
        return {key: read(key, value, path) for key, value in raw.items()}

    expanded = {
        key: {name: entry(raw, (*root, "certificates", str(name))) for name, raw in entries.items()}
        for key, entries in tree.items()
        if canonical(key) == "certificates" and isinstance(entries, dict)
    }
    return Expansion(tree | expanded, errors)


def _may_be_absent(raw: Obj) -> bool:
    try:
        return any(flag("absent", value or False) for key, value in raw.items() if canonical(key) == "absent")
    except InfraError:
        return True  # validation refuses it, and gives its path


def _text(data: bytes) -> str:
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # as PowerShell saves it
    text = data.decode("utf-16" if is_wide else "utf-8", errors="replace")
    if not text.strip():
        raise InfraError("is empty")
    if "-----BEGIN" not in text and data.startswith((b"\x30\x81", b"\x30\x82", b"\x30\x77", b"\x30\x80")):
        raise InfraError("is binary, DER or PKCS#12; convert it to PEM with openssl")
    return text
