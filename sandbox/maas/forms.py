"""Query strings and form bodies, and the validation that endpoints share."""

import json
import re
from collections.abc import Callable, Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import TypeVar, overload
from urllib.parse import parse_qsl

from sandbox.maas.errors import Refusal
from sandbox.server import Request

T = TypeVar("T")
IP = IPv4Address | IPv6Address

MAX_FIELDS = 1000
URL = r"(https?|ftps?)://[^\s/]+(/\S*)?"
REQUIRED = "This field is required."
NO_SUCH_CHOICE = "Select a valid choice. That choice is not one of the available choices."
BAD_ADDRESS = "Enter a valid IPv4 or IPv6 address."


def not_a_choice(value: str) -> str:
    return f"Select a valid choice. {value} is not one of the available choices."


def parse_ip(value: str) -> IP | None:
    try:
        return ip_address(value.strip())
    except ValueError:
        return None


def split_list(values: Iterable[str]) -> list[str]:
    """The items of a list that was sent as repeated keys, or with commas or spaces."""
    return [item for value in values for item in value.replace(",", " ").split()]


class Fields:
    """Named values, any of which may be repeated."""

    def __init__(self, pairs: Iterable[tuple[str, str]] = (), files: dict[str, bytes] | None = None) -> None:
        self.lists: dict[str, list[str]] = {}
        self.files = files or {}
        for name, value in pairs:
            self.lists.setdefault(name, []).append(value)

    def __contains__(self, name: str) -> bool:
        return name in self.lists

    @overload
    def get(self, name: str) -> str: ...
    @overload
    def get(self, name: str, default: T) -> str | T: ...
    def get(self, name: str, default: object = "") -> object:
        """The last value sent."""
        return self.lists[name][-1] if name in self.lists else default

    def all(self, name: str) -> list[str]:
        return self.lists.get(name, [])

    def require(self, name: str) -> str:
        if name not in self:
            raise Refusal(400, f"No provided {name}!")
        return self.get(name)

    def flag(self, name: str, default: bool = False) -> bool:
        """A form's checkbox: all but `false` and the empty string is true, even `0` and `no`."""
        return self.get(name).lower() not in ("", "false") if name in self else default

    def switch(self, name: str, default: bool = False) -> bool:
        """An operation's option, for which `0`, `no` and `off` are false too."""
        return self.get(name).lower() not in ("", "false", "0", "no", "off") if name in self else default


class Errors:
    """Reads a form's fields, and collects what is wrong with them."""

    def __init__(self, form: Fields) -> None:
        self.form = form
        self.messages: dict[str, list[str]] = {}

    def add(self, field: str, message: str) -> None:
        self.messages.setdefault(field, []).append(message)

    def check(self) -> None:
        if self.messages:
            raise Refusal(400, self.messages)

    def checked(self, value: T | None) -> T:
        """Raise what was collected; a required `value` is there if nothing was."""
        self.check()
        assert value is not None
        return value

    def required(self, field: str, current: str = "") -> str:
        value = self.form.get(field, current).strip()
        if not value:
            self.add(field, REQUIRED)
        return value

    def integer(self, field: str, current: int | None = None, least: int | None = None) -> int | None:
        """An empty value is None."""
        if field not in self.form:
            return current
        value = self.form.get(field).strip()
        if not re.fullmatch(r"[-+]?\d+", value):
            if value:
                self.add(field, "Enter a whole number.")
            return None
        if least is not None and int(value) < least:
            self.add(field, f"Ensure this value is greater than or equal to {least}.")
            return None
        return int(value)

    def address(self, field: str, current: IP | None = None, required: bool = False) -> IP | None:
        value = self.form.get(field, str(current or ""))
        ip = parse_ip(value)
        if ip is None and (value or required):
            self.add(field, BAD_ADDRESS if value else REQUIRED)
        return ip

    def choice(
        self, field: str, find: Callable[[str], T | None], current: T | None = None, required: bool = False
    ) -> T | None:
        """The record that a field names. An empty value is None."""
        value = self.form.get(field)
        found = find(value) if value else None if field in self.form else current
        if found is None and (value or required):
            self.add(field, NO_SUCH_CHOICE if value else REQUIRED)
        return found


def parse_urlencoded(encoded: str) -> Fields:
    pairs = parse_qsl(encoded, keep_blank_values=True)
    if len(pairs) > MAX_FIELDS:
        raise Refusal(
            500, "The number of GET/POST parameters exceeded settings.DATA_UPLOAD_MAX_NUMBER_FIELDS."
        )
    return Fields(pairs)


def parse_body(request: Request, accept_json: bool) -> Fields:
    kind, _, options = request.headers.get("content-type", "").partition(";")
    if kind == "application/x-www-form-urlencoded":
        return parse_urlencoded(request.body.decode())
    if kind == "multipart/form-data":
        return _parse_multipart(request.body, options.partition("boundary=")[2].strip('"'))
    if kind == "application/json" and accept_json:
        return Fields((name, str(value)) for name, value in json.loads(request.body).items())
    return Fields()


def _parse_multipart(body: bytes, boundary: str) -> Fields:
    pairs, files = [], {}
    for part in (b"\r\n" + body).split(f"\r\n--{boundary}".encode())[1:-1]:
        head, _, content = part.partition(b"\r\n\r\n")
        options = dict(re.findall(r'; *(\w+)="([^"]*)"', head.decode()))
        if options.get("filename"):
            files[options["name"]] = content
        else:
            pairs.append((options["name"], content.decode()))
    return Fields(pairs, files)
