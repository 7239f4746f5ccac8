"""An entry's certificates and key, checked against each other. Only this file imports `cryptography`."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from hashlib import sha256
from typing import Any

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, load_pem_private_key, pkcs12

from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Obj
from saltinfra.octavia.certificates.pem import Block, blocks
from saltinfra.octavia.certificates.spec import PEM_KEYS, Certificate

WARNING_DAYS = 30

Key = rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey  # Octavia cannot hand any other sort to HAProxy


class Contents:
    """Raises InfraError for anything that is wrong whatever the date."""

    def __init__(self, spec: Certificate) -> None:
        found = [it for key in PEM_KEYS if getattr(spec, key) for it in blocks(key, getattr(spec, key))]
        if not any(it.source == "certificate" and not it.is_key for it in found):
            raise InfraError("`certificate` holds no certificate; is it swapped with `private_key`?")
        keys = list({it.pem: it for it in found if it.is_key}.values())
        if len(keys) > 1:
            raise InfraError(f"has {len(keys)} private keys; keep only the certificate's own")
        if spec.has("private_key") and not keys:
            raise InfraError("`private_key` holds no private key")
        certificates = list(dict.fromkeys(_certificate(it) for it in found if not it.is_key))
        self._key = _key(keys[0], spec.passphrase) if keys else None
        self._chain = _chain(certificates, self._key) if self._key else _authorities(certificates)
        self.has_key = self._key is not None
        # From public data alone: a certificate has only one key that fits it.
        public = b"".join(it.public_bytes(Encoding.DER) for it in self._chain)
        self.version = sha256(public + bytes([self.has_key])).hexdigest()[:16]

    @property
    def facts(self) -> Obj:
        """What a reviewer knows it by."""
        first, *others = self._chain
        facts = {
            "subject": first.subject.rfc4514_string(),
            "dns_names": _dns_names(first),
            "issuer": first.issuer.rfc4514_string(),
            "expires": _day(first.not_valid_after_utc),
            "sha256": sha256(first.public_bytes(Encoding.DER)).hexdigest(),
            "intermediates" if self.has_key else "others": [it.subject.rfc4514_string() for it in others],
        }
        return {key: value for key, value in facts.items() if value}

    @property
    def payload(self) -> bytes:
        """Octavia reads a certificate with its key as PKCS#12 without a passphrase, and a CA as PEM."""
        if self._key is None:
            return b"".join(it.public_bytes(Encoding.PEM) for it in self._chain)
        first, *others = self._chain
        return pkcs12.serialize_key_and_certificates(None, self._key, first, others, NoEncryption())

    def check_dates(self) -> None:
        now = datetime.now(timezone.utc)
        for it in self._chain:
            if it.not_valid_after_utc < now:
                raise InfraError(f"{_called(it)} expired on {_day(it.not_valid_after_utc)}")
            if self.has_key and now < it.not_valid_before_utc:
                raise InfraError(f"{_called(it)} is not valid before {_day(it.not_valid_before_utc)}")

    def warnings(self) -> Iterator[str]:
        """They read the same from day to day, since a saved plan compares them."""
        for it in self._chain:
            if it.not_valid_after_utc < datetime.now(timezone.utc) + timedelta(days=WARNING_DAYS):
                yield f"{_called(it)} expires on {_day(it.not_valid_after_utc)}, in under {WARNING_DAYS} days"


def _certificate(block: Block) -> x509.Certificate:
    try:
        certificate = x509.load_pem_x509_certificate(block.pem)
        # These parts are decoded only when they are first used.
        _ = certificate.subject, certificate.issuer, certificate.extensions, certificate.public_key()
    except (ValueError, UnsupportedAlgorithm, x509.InvalidVersion, x509.DuplicateExtension):
        raise InfraError(f"`{block.source}` is damaged: a certificate in it cannot be decoded") from None
    return certificate


def _key(block: Block, passphrase: str | None) -> Key:
    password = (passphrase or "").rstrip("\r\n").encode() if block.is_encrypted else None
    if password == b"":
        raise InfraError(f"the key in `{block.source}` is encrypted; give its `passphrase`")
    try:
        key = load_pem_private_key(block.pem, password)
    except UnsupportedAlgorithm:
        raise InfraError(f"the key in `{block.source}` uses an algorithm that is not supported") from None
    except ValueError:
        if password:
            raise InfraError(f"`passphrase` does not decrypt the key in `{block.source}`") from None
        raise InfraError(f"`{block.source}` is damaged: the key in it cannot be decoded") from None
    if not isinstance(key, Key):
        raise InfraError(f"the key in `{block.source}` is neither RSA nor ECDSA, so Octavia cannot use it")
    return key


def _chain(certificates: list[x509.Certificate], key: Key) -> list[x509.Certificate]:
    """The key's own certificate, then each one's issuer, then any others."""
    ends = [it for it in certificates if not any(o != it and _has_issued(it, o) for o in certificates)]
    chain = [it for it in ends if it.public_key() == key.public_key()]
    if not chain:
        raise InfraError(f"the private key does not fit {_called((ends or certificates)[0])}")
    if len(chain) > 1:
        raise InfraError(f"has {len(chain)} certificates for its key; keep only the current one")
    if not (_dns_names(chain[0]) or chain[0].subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)):
        raise InfraError("the certificate has no common name and no DNS name, so Octavia refuses it")
    rest = [it for it in certificates if it != chain[0]]
    while issuer := next((it for it in rest if _has_issued(it, chain[-1])), None):
        chain.append(issuer)
        rest.remove(issuer)
    if rest and len(chain) == 1:
        raise InfraError(
            f"none of the intermediates has signed {_called(chain[0])};"
            f" its issuer is `{chain[0].issuer.rfc4514_string()}`"
        )
    return chain + rest


def _authorities(certificates: list[x509.Certificate]) -> list[x509.Certificate]:
    for it in certificates:
        constraints = _extension(it, x509.BasicConstraints)
        if it.issuer != it.subject and not (constraints and constraints.ca):
            raise InfraError(f"{_called(it)} is not a CA's, so it takes its `private_key`")
    return certificates


def _has_issued(issuer: x509.Certificate, certificate: x509.Certificate) -> bool:
    """Where the signature's algorithm cannot be checked, the names decide."""
    if certificate.issuer != issuer.subject:
        return False
    if certificate.public_key() == issuer.public_key():
        return False  # a self-signed certificate and its renewal
    try:
        with suppress(ValueError, TypeError, UnsupportedAlgorithm):
            certificate.verify_directly_issued_by(issuer)
    except InvalidSignature:
        return False
    return True


def _extension(certificate: x509.Certificate, sort: type) -> Any:
    return next((it.value for it in certificate.extensions if isinstance(it.value, sort)), None)


def _dns_names(certificate: x509.Certificate) -> list[str]:
    names = _extension(certificate, x509.SubjectAlternativeName)
    return list(names.get_values_for_type(x509.DNSName)) if names else []


def _called(certificate: x509.Certificate) -> str:
    return f"the certificate `{certificate.subject.rfc4514_string() or ', '.join(_dns_names(certificate))}`"


def _day(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"
