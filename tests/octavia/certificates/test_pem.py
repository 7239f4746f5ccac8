"""PEM as people paste and save it, and what is wrong with a certificate. No server is needed."""

import json
import subprocess
import sys
from textwrap import indent

import pytest
from cryptography.hazmat.primitives.asymmetric import ed25519, rsa
from cryptography.hazmat.primitives.serialization import (
    BestAvailableEncryption,
    Encoding,
    NoEncryption,
    PrivateFormat,
    pkcs12,
)

from saltinfra.octavia.certificates.contents import Contents
from saltinfra.octavia.certificates.spec import Certificate, with_files
from sandbox.certificates import Issued
from sandbox.process import ROOT
from tests.octavia.trees import site

CA = Issued("Root")
MIDDLE = Issued("Middle", CA)
SHOP = Issued("shop.example", MIDDLE)
OTHER = Issued("shop.example", MIDDLE)


def key_as(form, passphrase=None, key=SHOP.key):
    encryption = BestAvailableEncryption(passphrase.encode()) if passphrase else NoEncryption()
    return key.private_bytes(Encoding.PEM, form, encryption).decode()


def each(change):
    return {key: change(text) for key, text in SHOP.entry.items()}


def version(entry):
    return Contents(Certificate(**entry)).version


ENCRYPTED = key_as(PrivateFormat.PKCS8, "open sesame")
OLD_ENCRYPTED = key_as(PrivateFormat.TraditionalOpenSSL, "open sesame")
PARAMETERS = "-----BEGIN EC PARAMETERS-----\nBggqhkjOPQMBBw==\n-----END EC PARAMETERS-----\n"
ALIKE = {
    "crlf": each(lambda text: text.replace("\n", "\r\n")),
    "bom": each(lambda text: "\ufeff" + text),
    "indented": each(lambda text: indent(text, " \t ")),
    "folded by yaml": each(lambda text: text.replace("\n", " ")),
    "escaped": each(lambda text: text.replace("\n", "\\n")),
    "text before": each(lambda text: f"Bag Attributes\n    friendlyName: Café\n{text}\nregards"),
    "full chain": {"certificate": SHOP.pem + MIDDLE.pem, "private_key": SHOP.key_pem},
    "chain twice": SHOP.entry | {"certificate": SHOP.pem + MIDDLE.pem},
    "one file, backwards": {"certificate": SHOP.key_pem + MIDDLE.pem.strip() + SHOP.pem},
    "ecparam": SHOP.entry | {"private_key": PARAMETERS + key_as(PrivateFormat.TraditionalOpenSSL)},
    "encrypted": SHOP.entry | {"private_key": ENCRYPTED, "passphrase": "open sesame\n"},
    "old encrypted": SHOP.entry | {"private_key": indent(OLD_ENCRYPTED, "  "), "passphrase": "open sesame"},
    "needless passphrase": SHOP.entry | {"passphrase": "open sesame"},
}


@pytest.mark.parametrize("form", ALIKE)
def test_each_form_is_the_same_certificate(form):
    assert version(ALIKE[form]) == version(SHOP.entry) != version(OTHER.entry)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_a_file_in_any_usual_encoding(encoding):
    data = f"Café\r\n{SHOP.pem}{MIDDLE.pem}{SHOP.key_pem}".encode(encoding)
    read = with_files({"certificates": {"shop": {"certificate": "salt://a.pem"}}}, (), lambda *_: data)
    assert version(read.tree["certificates"]["shop"]) == version(SHOP.entry)


def test_the_upload_has_the_chain_in_order_and_a_changed_chain_is_a_new_version():
    issued = Issued("shop.example", MIDDLE, key=rsa.generate_private_key(65537, 2048))
    contents = Contents(Certificate(**issued.entry | {"intermediates": CA.pem + MIDDLE.pem}))
    key, first, others = pkcs12.load_key_and_certificates(contents.payload, None)
    assert [it.public_bytes(Encoding.DER) for it in (first, *others)] == [issued.der, MIDDLE.der, CA.der]
    assert key.private_numbers() == issued.key.private_numbers()
    assert contents.version != version(issued.entry)


def without_line(text, number):
    return "".join(line for at, line in enumerate(text.splitlines(True)) if at != number)


EDWARDS = key_as(PrivateFormat.PKCS8, key=ed25519.Ed25519PrivateKey.generate())
WRONG = {
    "does not fit the certificate `CN=shop.example`": {"private_key": OTHER.key_pem},
    "the private key does not fit": {"private_key": MIDDLE.key_pem},
    "`CN=shop.example` expired on": Issued("shop.example", MIDDLE, days=-1).entry,
    "`CN=Old` expired on": Issued("shop.example", Issued("Old", CA, days=-1)).entry,
    "is not valid before": Issued("shop.example", MIDDLE, since=1).entry,
    "none of the intermediates has signed": {"intermediates": Issued("Middle", CA).pem},
    "2 certificates for its key": {"certificate": SHOP.pem + Issued("a.example", MIDDLE, key=SHOP.key).pem},
    "2 private keys": {"certificate": SHOP.pem + OTHER.key_pem},
    "is encrypted; give its `passphrase`": {"private_key": ENCRYPTED},
    "`passphrase` does not decrypt": {"private_key": OLD_ENCRYPTED, "passphrase": "open barley"},
    "swapped": {"certificate": SHOP.key_pem, "private_key": SHOP.pem},
    "holds no private key": {"private_key": None},
    "has no END line": {"private_key": SHOP.key_pem[:-30]},
    "has no BEGIN line": {"private_key": without_line(SHOP.key_pem, 0)},
    "the key in it cannot be decoded": {"private_key": without_line(SHOP.key_pem, 2)},
    "a certificate in it cannot be decoded": {"certificate": without_line(SHOP.pem, 2)},
    "lost or gained characters": {"private_key": indent(SHOP.key_pem, "> ")},
    "a signing request": {"certificate": SHOP.pem.replace("CERTIFICATE", "CERTIFICATE REQUEST")},
    "neither RSA nor ECDSA": {"private_key": EDWARDS},
    "or a file as an absolute path": {"private_key": "shop.key"},
    "is not a file on this minion": {"private_key": "/no/such/shop.key"},
    "limit of 200": {"intermediates": MIDDLE.pem * 201},
    "should be text": {"private_key": [SHOP.key_pem]},
    "takes a file's path too": {"private_key_file": SHOP.key_pem},
    "is missing or empty": {"certificate": ""},
}


def validated(salt, tree):
    report = salt.call("octavia.validate", tree)
    assert not any(line[:20] in json.dumps(report) for line in SHOP.key_pem.splitlines()[1:-1])
    return report


@pytest.mark.parametrize("cause", WRONG)
def test_the_error_names_the_cause_and_quotes_no_key(salt, cause):
    (error,) = validated(salt, {"certificates": {"shop": SHOP.entry | WRONG[cause]}})["errors"]
    assert error["path"].startswith("octavia:certificates:shop")
    assert cause in error["comment"]


def test_a_binary_file_and_a_forgotten_key(salt, tmp_path):
    (tmp_path / "shop.der").write_bytes(SHOP.der)
    for certificate, cause in (str(tmp_path / "shop.der"), "is binary"), (SHOP.pem, "its `private_key`"):
        (error,) = validated(salt, {"certificates": {"shop": {"certificate": certificate}}})["errors"]
        assert cause in error["comment"]


def test_the_files_of_an_absent_certificate_are_not_read(salt):
    def errors(**keys):
        return validated(salt, {"certificates": {"shop": {"certificate": "/no/such.pem", **keys}}})["errors"]

    assert errors(Absent="yes") == []
    assert [error["path"] for error in errors(absent="maybe")] == ["octavia:certificates:shop:absent"]


@pytest.mark.parametrize("key", ["default_certificate", "default_tls_container_ref", "protocol_port"])
def test_a_key_that_is_pasted_into_a_listener_is_refused_unquoted(salt, key):
    assert validated(salt, site(listeners={"https": {key: SHOP.key_pem}}))["errors"]


def test_a_name_and_a_reference_exclude_each_other(salt):
    pool = {"ca_certificate": "ca", "ca_tls_container_ref": "https://keys.example/v1/secrets/a"}
    assert "keep one" in validated(salt, site(pools={"web": pool}))["errors"][0]["comment"]


@pytest.mark.parametrize(("days", "warnings"), [(29, 1), (31, 0)])
def test_under_thirty_days_left_is_a_warning(salt, days, warnings):
    report = validated(salt, {"certificates": {"shop": Issued("shop.example", MIDDLE, days).entry}})
    assert (report["errors"], len(report["warnings"])) == ([], warnings)


@pytest.mark.slow
def test_the_service_imports_no_cryptography_by_itself():
    code = "import sys, saltinfra.octavia.service; sys.exit('cryptography' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT / "_utils").returncode == 0
