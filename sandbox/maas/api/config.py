"""The version, and the region's settings."""

from typing import Any
from urllib.parse import urlsplit

from sandbox.maas.api.repositories import repositories
from sandbox.maas.api.subnets import address_list
from sandbox.maas.errors import JSON, Refusal, invalid, text
from sandbox.maas.forms import Errors, Fields, split_list
from sandbox.maas.region import Region
from sandbox.maas.routing import Call, route
from sandbox.maas.settings import DEFAULTS
from sandbox.maas.store import Json
from sandbox.server import Reply

_ARCHIVES = {"main_archive": 1, "ports_archive": 2}  # settings that are the URL of a repository
_CHOICES = {
    "dnssec_validation": "auto yes no",
    "network_discovery": "enabled disabled",
    "active_discovery_interval": "0 604800 86400 43200 21600 10800 3600 1800 600",
    "default_storage_layout": "bcache blank custom flat lvm vmfs6 vmfs7",
    "maas_auto_ipmi_user_privilege_level": "USER OPERATOR ADMIN",
}


@route("GET", "version/", anonymous=True)
def version(call: Call) -> Json:
    return {
        "version": call.region.version,
        "subversion": "" if call.region.since("3.0") else "9164-g.ac176b5c4",
        "capabilities": [
            "networks-management",
            "static-ipaddresses",
            "ipv6-deployment-ubuntu",
            "devices-management",
            "storage-deployment-ubuntu",
            "network-deployment-ubuntu",
            "bridging-interface-ubuntu",
            "bridging-automatic-ubuntu",
            "authenticate-api",
        ],
    }


def _setting(fields: Fields) -> str:
    name = fields.require("name")
    if name not in DEFAULTS and name not in _ARCHIVES:
        raise invalid(
            name, f"{name} is not a valid config setting (valid settings are: {', '.join(DEFAULTS)})."
        )
    return name


def _choices(region: Region, name: str) -> list[str] | None:
    images = [resource.name.partition("/") for resource in region.images.usable()]
    if name == "default_osystem":
        return sorted({os if release else "custom" for os, _, release in images})
    if name.endswith("_distro_series"):
        wanted = region.config["default_osystem"] if name.startswith("default") else "ubuntu"
        return sorted({release or os for os, _, release in images if wanted == (os if release else "custom")})
    return _CHOICES[name].split() if name in _CHOICES else None


def _with_port(server: str) -> str:
    parts = urlsplit(f"//{server}")
    try:
        port = parts.port or 514
    except ValueError as error:
        raise Refusal(500, str(error)) from None
    return f"[{parts.hostname}]:{port}" if server.startswith("[") else f"{parts.hostname}:{port}"


def _parsed(region: Region, name: str, value: str) -> Any:
    errors = Errors(Fields([(name, value)]))
    parsed: Any = value.strip()
    if (choices := _choices(region, name)) is not None:  # stays text, even where the default is a number
        if value not in choices:
            what = "release" if name == "default_distro_series" else name
            listed = ", ".join(map(repr, choices))
            errors.add(name, f"{value!r} is not a valid {what}.  It should be one of: {listed}.")
    elif isinstance(DEFAULTS[name], bool):
        parsed = errors.form.flag(name)
    elif isinstance(DEFAULTS[name], int):
        parsed = errors.integer(name)
    elif name == "upstream_dns":
        parsed = " ".join(map(str, address_list(errors, [value], name)))
    elif name == "remote_syslog" and parsed:
        parsed = _with_port(parsed)
    elif name in ("ntp_servers", "dns_trusted_acl"):
        parsed = " ".join(split_list([value]))
    errors.check()
    return parsed


@route("GET", "maas/", "get_config")
def get_config(call: Call) -> Reply:
    name, region = _setting(call.query), call.region
    value = region.part(repositories)[_ARCHIVES[name]].url if name in _ARCHIVES else region.config[name]
    return Reply.of_json(200, value, JSON)


@route("POST", "maas/", "set_config", admin=True, json=True)
def set_config(call: Call) -> Reply:
    name, value = _setting(call.form), call.form.require("value")
    if name in _ARCHIVES:
        call.region.part(repositories)[_ARCHIVES[name]].url = value
    else:
        call.region.config[name] = _parsed(call.region, name, value)
    return text("OK")
