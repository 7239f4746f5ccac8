"""Takes a machine's user data apart, and runs its script in a folder, with stand-ins for apt and systemd."""

import email
import os
import re
import subprocess
from base64 import b64decode

from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat, load_pem_private_key

from saltinfra.maas.minions.keys import key_records

MINION = {"master": "salt.example.org"}
STAND_INS = {
    "apt-cache": 'for version in $OFFERED; do echo "salt-minion | $version | the repository"; done',
    "apt-get": "",
    "apt-helper": 'echo "BEGIN PGP" > "$3"',
    # The key is accepted at the third try, and the highstate has a state that fails.
    "salt-call": '[ "$1" = test.ping ] && [ "$(grep -c test.ping "$COMMANDS")" -ge 3 ]',
    "sleep": "",
    "systemctl": "",
}


def minion_entry(**keys):
    return {"status": "deployed", "salt_minion": MINION | keys}


def script_in(sent):
    """`sent` is the user data as MAAS received it."""
    *_, last = email.message_from_bytes(b64decode(sent)).walk()
    return last.get_payload(decode=True).decode()


def private_key_in(sent):
    return re.search("-----BEGIN RSA PRIVATE.*PRIVATE KEY-----\n", script_in(sent), re.DOTALL)[0]


def public_key_in(sent):
    """Derived from the private key, as a minion's signature would prove it."""
    key = load_pem_private_key(private_key_in(sent).encode(), None, unsafe_skip_rsa_key_validation=True)
    return key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()


def given_key(maas, hostname="web"):
    return public_key_in(maas.machine(hostname).user_data)


def recorded_keys(maas, hostname="web"):
    return list(key_records(maas.get("machines/", hostname=hostname)[0]).values())


def boot(sent, root, offered=()):
    """Returns the finished process, with the commands that it ran as `commands`."""
    (tools := root / "tools").mkdir(parents=True)
    for name, body in STAND_INS.items():
        (tools / name).write_text(f'#!/bin/sh\necho {name} "$@" >> "$COMMANDS"\n{body}\n')
        (tools / name).chmod(0o755)
    (root / "script").write_text(script_in(sent), encoding="utf-8")
    return run_script(root / "script", root, offered)


def run_script(script, root, offered=()):
    (commands := root / "commands").write_text("")
    environ = {"PATH": f"{root / 'tools'}:{os.defpath}", "COMMANDS": commands, "OFFERED": " ".join(offered)}
    done = subprocess.run(["sh", script, root], env=environ, capture_output=True, text=True)
    done.commands = commands.read_text().splitlines()
    return done
