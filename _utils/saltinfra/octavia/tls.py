"""The TLS settings that listeners and pools share."""

import re
from collections.abc import Iterator
from typing import Literal

from saltinfra.core.plan import Obj, Path
from saltinfra.core.spec import Spec
from saltinfra.core.values import Words, WordSet

# Octavia's own defaults. A cloud can configure others, and does not say which; so clearing a setting sends
# these, and the next run knows what to expect.
STOCK: Obj = {
    "tls_ciphers": "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256:"
    "ECDHE-ECDSA-AES128-GCM-SHA256:ECDHE-RSA-AES128-GCM-SHA256:ECDHE-ECDSA-AES256-GCM-SHA384:"
    "ECDHE-RSA-AES256-GCM-SHA384:ECDHE-ECDSA-CHACHA20-POLY1305:ECDHE-RSA-CHACHA20-POLY1305:"
    "DHE-RSA-AES128-GCM-SHA256:DHE-RSA-AES256-GCM-SHA384:DHE-RSA-CHACHA20-POLY1305",
    "tls_versions": ["TLSv1.2", "TLSv1.3"],
    "alpn_protocols": ["h2", "http/1.1", "http/1.0"],
}
# The keys that name an entry of `certificates`, each with the key that takes a reference in its place.
CERTIFICATE_KEYS = {
    "default_certificate": "default_tls_container_ref",
    "sni_certificates": "sni_container_refs",
    "client_ca_certificate": "client_ca_tls_container_ref",
    "client_certificate": "tls_container_ref",
    "ca_certificate": "ca_tls_container_ref",
}
BY_NAME = {ref_key: key for key, ref_key in CERTIFICATE_KEYS.items()}
AUTHORITY_KEYS = ("client_ca_certificate", "ca_certificate")  # these take a certificate without its key
# Every field of a listener or a pool that refers to a secret.
REF_KEYS = (*BY_NAME, "client_crl_container_ref", "crl_container_ref")


class Tls(Spec):
    tls_ciphers: str | None = None
    """In OpenSSL's notation, with colons. `null` restores Octavia's stock list."""
    tls_versions: WordSet[Literal["SSLv3", "TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"]] = []
    """`[]` restores Octavia's stock versions, 1.2 and 1.3."""
    alpn_protocols: Words[Literal["h2", "http/1.1", "http/1.0"]] = []
    """Most preferred first. `[]` restores all three."""


def certificate_problems(spec: Tls) -> Iterator[tuple[Path, str]]:
    for key in filter(spec.has, (*CERTIFICATE_KEYS, *REF_KEYS)):
        if "-----BEGIN" in str(getattr(spec, key)):
            yield (key,), "holds PEM; declare that under `certificates`, and refer to it by its name"
        elif key in CERTIFICATE_KEYS and spec.has(CERTIFICATE_KEYS[key]):
            yield (key,), f"cannot go with `{CERTIFICATE_KEYS[key]}`; keep one"


def cipher_refusals(values: Obj) -> Iterator[str]:
    if odd := re.search(r"[^A-Za-z0-9+!:@=_.-]", values.get("tls_ciphers") or ""):
        yield f"`tls_ciphers` cannot hold {odd[0]!r}; put colons between the ciphers"


def with_stock(values: Obj, uses_tls: bool) -> Obj:
    """Without TLS there is nothing to clear."""
    kept = {key: value for key, value in values.items() if value or key not in STOCK}
    return {key: STOCK[key] for key in values if key in STOCK and uses_tls} | kept


def without_stock(entry: Obj) -> Obj:
    return {key: value for key, value in entry.items() if key not in STOCK or value != STOCK[key]}
