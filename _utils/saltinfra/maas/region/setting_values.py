"""The defaults of the region's settings, and how MAAS spells each value, so that two can be compared."""

import re
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from netaddr import AddrFormatError, IPNetwork, valid_ipv6

from saltinfra.core.errors import InfraError
from saltinfra.core.reading import flag
from saltinfra.core.values import address

_ON = """boot_images_auto_import auto_vlan_creation curtin_verbose disk_erase_with_secure_erase
    enable_analytics enable_http_proxy enable_third_party_drivers enlist_commissioning release_notifications
    use_rack_proxy"""
_OFF = """allow_only_trusted_transfers boot_images_no_proxy completed_intro disk_erase_with_quick_erase
    enable_disk_erasing_on_release enable_kernel_crash_dump force_v1_network_yaml ntp_external_only
    prefer_v4_proxy prometheus_enabled promtail_enabled tls_cert_expiration_notification_enabled
    use_peer_proxy"""
_EMPTY = """default_min_hwe_kernel dns_trusted_acl http_proxy kernel_opts maas_auto_ipmi_k_g_bmc_key
    prometheus_push_gateway remote_syslog theme upstream_dns vcenter_datacenter vcenter_password
    vcenter_server vcenter_username windows_kms_host"""

# As on a new MAAS 3.7. A default's type is the setting's.
DEFAULTS: dict[str, Any] = {
    **dict.fromkeys(_ON.split(), True),
    **dict.fromkeys(_OFF.split(), False),
    **dict.fromkeys(_EMPTY.split(), ""),
    "active_discovery_interval": 10800,
    "commissioning_distro_series": "noble",
    "default_boot_interface_link_type": "auto",
    "default_distro_series": "noble",
    "default_dns_ttl": 30,
    "default_osystem": "ubuntu",
    "default_storage_layout": "flat",
    "dnssec_validation": "auto",
    "hardware_sync_interval": "15m",
    "maas_auto_ipmi_cipher_suite_id": "3",
    "maas_auto_ipmi_user": "maas",
    "maas_auto_ipmi_user_privilege_level": "ADMIN",
    "maas_internal_domain": "maas-internal",
    "maas_name": "maas",
    "maas_proxy_port": 8000,
    "maas_syslog_port": 5247,
    "max_node_commissioning_results": 10,
    "max_node_installation_results": 3,
    "max_node_release_results": 3,
    "max_node_testing_results": 10,
    "network_discovery": "enabled",
    "node_timeout": 30,
    "ntp_servers": "ntp.ubuntu.com",
    "prometheus_push_interval": 60,
    "promtail_port": 5238,
    "session_length": 1209600,
    "subnet_ip_exhaustion_threshold_count": 16,
    "tls_cert_expiration_notification_interval": 30,
}
SECRETS = ("maas_auto_ipmi_k_g_bmc_key", "vcenter_password")
_LISTS = ("dns_trusted_acl", "ntp_servers", "upstream_dns")
_LOWER_CASE = (
    "commissioning_distro_series",
    "default_boot_interface_link_type",
    "default_osystem",
    "default_storage_layout",
)
# The words for true and false come first: YAML reads a bare `no` as a boolean.
_CHOICES = {"dnssec_validation": ("yes", "no", "auto"), "network_discovery": ("enabled", "disabled")}


def typed(name: str, value: Any, example: Any) -> Any:
    """A declared value as MAAS would hold it. `example` is of the setting's type. Raises ValueError."""
    if value is None:
        if name in _LISTS:
            raise ValueError("has no items; to empty it write `[]`, or leave the key out")
        return DEFAULTS[name]
    if name in _LISTS:
        return _words(name, value)
    if isinstance(value, dict | list):
        raise ValueError("should be a single value")
    if name in _CHOICES:
        return _choice(_CHOICES[name], value)
    if isinstance(example, bool):
        try:
            return flag(name, value.strip() if isinstance(value, str) else value)
        except InfraError as error:
            raise ValueError(str(error)) from None
    if isinstance(example, int):
        if not str(value).strip().isdecimal():
            raise ValueError(f"{value!r} should be a whole number")
        return int(value)
    if isinstance(value, bool | float) and name in DEFAULTS:
        raise ValueError("should be text: quote it")
    text = str(value).strip()
    if name == "remote_syslog" and text:
        return _syslog_server(text)
    if name == "maas_auto_ipmi_user_privilege_level":
        return text.upper()
    return text.lower() if name in _LOWER_CASE else text


def as_held(name: str, value: Any) -> Any:
    """Unset text reads as null, and a number that is one of a few choices reads back as text."""
    with suppress(ValueError):
        return "" if value is None else typed(name, value, DEFAULTS.get(name, value))
    return value


def _words(name: str, value: Any) -> str:
    items = value if isinstance(value, list) else [value]
    if any(isinstance(item, bool | dict | list) for item in items):
        raise ValueError("should be a list of names or addresses")
    words = re.findall(r"[^\s,]+", " ".join(str(item) for item in items if item is not None))
    if items and all(item is None for item in items):
        raise ValueError("has no items; to empty it write `[]`, or leave the key out")
    for index, word in enumerate(words):
        try:
            if "/" in word and name == "dns_trusted_acl":
                words[index] = str(IPNetwork(word))
            elif ":" in word or name == "upstream_dns":
                words[index] = address(word)
        except AddrFormatError:
            raise ValueError(f"{word!r} is not a network") from None
        except ValueError as error:
            raise ValueError(f"{word!r} {error}") from None
    return " ".join(words)


def _syslog_server(text: str) -> str:
    """MAAS adds the port, and takes an IPv6 address only in brackets."""
    with suppress(ValueError):
        server = urlsplit(f"//[{text}]" if valid_ipv6(text) else f"//{text}")
        if (host := server.hostname) and not (server.path or server.username):
            return f"{f'[{host}]' if ':' in host else host}:{server.port or 514}"
    raise ValueError("should be a host, with or without a port, such as log.example.org:514")


def _choice(choices: tuple[str, ...], value: Any) -> str:
    word = choices[not value] if isinstance(value, bool) else str(value).strip().lower()
    if word not in choices:
        raise ValueError(f"{value!r} should be one of {', '.join(choices)}")
    return word
