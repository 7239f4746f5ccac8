"""Finds the blocks in PEM as people paste and save it. No message quotes the text."""

import binascii
import re
from base64 import b64decode, b64encode
from typing import NamedTuple

from saltinfra.core.errors import InfraError

MOST_BLOCKS = 200
MARK = re.compile(r"-----(BEGIN|END) ([A-Z0-9 ]{1,40})-----")
ENCRYPTION = re.compile(r"Proc-Type:\s*4,ENCRYPTED\s+DEK-Info:\s*([A-Z0-9-]+,[0-9A-Fa-f]{16,32})")
KEYS = ("PRIVATE KEY", "ENCRYPTED PRIVATE KEY", "RSA PRIVATE KEY", "EC PRIVATE KEY")
IGNORED = ("EC PARAMETERS", "DH PARAMETERS")
MISTAKES = {
    "CERTIFICATE REQUEST": "a signing request; use the certificate that the CA issued for it",
    "NEW CERTIFICATE REQUEST": "a signing request; use the certificate that the CA issued for it",
    "OPENSSH PRIVATE KEY": "an SSH key, not a certificate's",
    "PKCS7": "PKCS#7; convert it with `openssl pkcs7 -print_certs`",
}


class Block(NamedTuple):
    source: str  # the entry's key that holds it
    label: str
    pem: bytes  # in the usual layout

    @property
    def is_key(self) -> bool:
        return self.label in KEYS

    @property
    def is_encrypted(self) -> bool:
        return self.label.startswith("ENCRYPTED") or b"DEK-Info:" in self.pem


def blocks(source: str, text: str) -> list[Block]:
    """The certificates and keys. Line ends, indentation and the text between the blocks do not matter."""
    text = re.sub(r"\\[rn]", "\n", text)  # as JSON, or YAML in single quotes, leaves them
    marks = list(MARK.finditer(text))
    if not marks:
        raise InfraError(
            f"`{source}` has no line like -----BEGIN CERTIFICATE-----; give PEM with its first and last"
            " lines, or a file as an absolute path or a salt:// URL"
        )
    if len(marks) > 2 * MOST_BLOCKS:
        raise InfraError(f"`{source}` has more than the limit of {MOST_BLOCKS} certificates and keys")
    found = []
    for begin, end in zip(marks[::2], [*marks[1::2], None], strict=False):
        label = begin[2]
        if end is None or (begin[1], end[1], end[2]) != ("BEGIN", "END", label):
            lost = "END" if begin[1] == "BEGIN" else "BEGIN"
            raise InfraError(f"`{source}` is cut short: its {label} has no {lost} line")
        if label in ("CERTIFICATE", *KEYS):
            found.append(_block(source, label, text[begin.end() : end.start()]))
        elif label not in IGNORED:
            what = MISTAKES.get(label, f"a block of type {label}, not a certificate or a private key")
            raise InfraError(f"`{source}` holds {what}")
    return found


def _block(source: str, label: str, body: str) -> Block:
    cipher = ENCRYPTION.search(body)
    headers = f"Proc-Type: 4,ENCRYPTED\nDEK-Info: {cipher[1]}\n\n" if cipher else ""
    try:
        data = b64decode("".join(body[cipher.end() if cipher else 0 :].split()), validate=True)
    except (binascii.Error, ValueError):
        raise InfraError(f"`{source}` is damaged: its {label} has lost or gained characters") from None
    encoded = re.sub(r".{1,64}", "\\g<0>\n", b64encode(data).decode())  # OpenSSL may insist on that width
    return Block(
        source, label, f"-----BEGIN {label}-----\n{headers}{encoded}-----END {label}-----\n".encode()
    )
