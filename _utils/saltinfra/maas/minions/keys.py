"""A minion's key pair, and the record of its public key among the machine's workload annotations.

MAAS cannot write an annotation and start a deployment in one request, and of two writes to one annotation the
last wins. So each key is recorded under a name of its own, which no other run can overwrite, and the comment
of the deployment repeats that name. MAAS's event log then says which key the machine was given.
"""

from dataclasses import dataclass
from hashlib import sha256

from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

from saltinfra.core.plan import Obj
from saltinfra.core.secrets import Secret

RECORD_PREFIX = "salt-minion-key-"
KEY_BITS = 2048  # Salt's own default


@dataclass(frozen=True)
class KeyPair:
    """Both halves are in PEM, as Salt writes them."""

    public: str
    private: Secret

    @classmethod
    def generate(cls) -> "KeyPair":
        key = rsa.generate_private_key(65537, KEY_BITS)
        public = key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
        private = key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption())
        return cls(public.decode(), Secret(private.decode()))

    @property
    def record_name(self) -> str:
        return RECORD_PREFIX + sha256(self.public.encode()).hexdigest()[:16]


def key_records(machine: Obj) -> dict[str, str]:
    """Public keys by the annotation's name."""
    return {
        name: key for name, key in machine["workload_annotations"].items() if name.startswith(RECORD_PREFIX)
    }


def same_key(one: str, other: str) -> bool:
    """Salt's versions differ in the line ends that they keep."""
    return one.split() == other.split()
