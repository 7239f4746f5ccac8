"""Throwaway certificates, made when they are needed."""

from datetime import datetime, timedelta, timezone
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


class Issued:
    """A certificate and its key. A `name` without a dot makes a CA, and no `issuer` a self-signed one."""

    def __init__(
        self, name: str, issuer: "Issued | None" = None, days: int = 90, since: int = -100, key: Any = None
    ) -> None:
        self.key: Any = key or ec.generate_private_key(ec.SECP256R1())
        self.subject: x509.Name = x509.Name.from_rfc4514_string(f"CN={name}")
        self.issuer, now, is_ca = issuer or self, datetime.now(timezone.utc), "." not in name
        builder = x509.CertificateBuilder(
            self.issuer.subject,
            self.subject,
            self.key.public_key(),
            x509.random_serial_number(),
            now + timedelta(days=since),
            now + timedelta(days=days),
        ).add_extension(x509.BasicConstraints(is_ca, None), critical=True)
        if not is_ca:
            builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), critical=False)
        certificate = builder.sign(self.issuer.key, SHA256())
        self.der = certificate.public_bytes(Encoding.DER)
        self.pem: str = certificate.public_bytes(Encoding.PEM).decode()
        self.key_pem: str = self.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()

    @property
    def entry(self) -> dict[str, str]:
        """Its entry under `certificates`."""
        return {"certificate": self.pem, "private_key": self.key_pem, "intermediates": self.issuer.pem}
