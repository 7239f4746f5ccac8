"""Writes the certificates that Octavia would upload to an amphora into a folder, for HAProxy."""

from hashlib import sha256
from pathlib import Path
from typing import Any

from octavia.certificates.manager.noop import NoopCertManager
from octavia.common.tls_utils.cert_parser import build_pem, load_certificates_data
from oslo_context.context import RequestContext


def write_tls_files(folder: Path, listeners: list[Any]) -> dict[str, Any]:
    """Returns what the configuration's template has to know of them."""
    manager = NoopCertManager()  # which `drivers` has connected to Barbican

    def write(pem: bytes) -> str:
        file = folder / f"{sha256(pem).hexdigest()}.pem"
        file.write_bytes(pem)
        return str(file)

    def certificates(user: Any) -> list[str]:
        loaded = load_certificates_data(manager, user)
        return [write(build_pem(it)) for it in (loaded["tls_cert"], *loaded["sni_certs"]) if it]

    def secret(ref: str | None) -> str | None:
        return write(manager.get_secret(RequestContext(), ref)) if ref else None

    files: dict[str, Any] = {}
    for listener in listeners:
        (folder / f"{listener.id}.pem").write_text("".join(f"{it}\n" for it in certificates(listener)))
        for ref in filter(None, (listener.client_ca_tls_certificate_id, listener.client_crl_container_id)):
            files[ref] = secret(ref)
        for pool in listener.pools:
            files[pool.id] = {
                "client_cert": next(iter(certificates(pool)), None),
                "ca_cert": secret(pool.ca_tls_certificate_id),
                "crl": secret(pool.crl_container_id),
            }
    return files
