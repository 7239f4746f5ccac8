"""OAuth 1.0 with PLAINTEXT signatures."""

import re
import time
import uuid
from collections.abc import Iterable
from urllib.parse import unquote

from sandbox.maas.errors import HTML, Refusal
from sandbox.maas.model import User

MAX_AGE = 300
_NEEDED = {"consumer_key", "token", "signature", "signature_method", "timestamp", "nonce"}

Nonce = tuple[str, str]


def sign(api_key: str, **changed: str | None) -> str:
    """An Authorization header. A parameter changed to None is left out."""
    consumer, token, secret = api_key.split(":")
    parameters = {
        "version": "1.0",
        "signature_method": "PLAINTEXT",
        "consumer_key": consumer,
        "token": token,
        "signature": f"%26{secret}",
        "nonce": uuid.uuid4().hex,
        "timestamp": str(int(time.time())),
        **changed,
    }
    return "OAuth " + ", ".join(f'oauth_{k}="{v}"' for k, v in parameters.items() if v is not None)


def authenticate(header: str, users: Iterable[User], spent: set[Nonce]) -> tuple[User, Nonce] | None:
    """Who signed the request, or None if it is not signed. The caller spends the nonce."""
    given = {name: unquote(value) for name, value in re.findall(r'oauth_(\w+)="([^"]*)"', header)}
    if not given.keys() >= _NEEDED:
        return None
    user = next((user for user in users if user.api_key.startswith(given["consumer_key"] + ":")), None)
    if user is None:
        raise _unauthorized("Invalid API key.")
    _, token, secret = user.api_key.split(":")
    now, nonce = int(time.time()), (token, given["nonce"])
    if given["token"] != token:
        raise _unauthorized(f"'Invalid access token: {given['token']}'")
    if not given["timestamp"].isdecimal() or now - int(given["timestamp"]) > MAX_AGE:
        raise _unauthorized(
            f"'Expired timestamp: given {given['timestamp']} and now {now} "
            f"has a greater difference than threshold {MAX_AGE}'"
        )
    if nonce in spent:
        raise _unauthorized(f"'Nonce already used: {given['nonce']}'")
    if (given["signature_method"], given["signature"]) != ("PLAINTEXT", f"&{secret}"):
        # MAAS really does quote the right secret.
        raise _unauthorized(f"'Invalid signature. Expected signature base string: &{secret}'")
    return user, nonce


def _unauthorized(reason: str) -> Refusal:
    return Refusal(401, f"Authorization Error: {reason}", {"WWW-Authenticate": 'OAuth realm="OAuth"'}, HTML)
