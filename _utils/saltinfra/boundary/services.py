"""Finds a service's class by its pillar key, and imports only that service."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from saltinfra.boundary import libraries

if TYPE_CHECKING:
    from saltinfra.core.service import Service

# By pillar key, the name of the service's execution module and state module.
MODULES = {"maas": "maasng", "octavia": "octavia", "wafv2": "wafv2", "waf_classic": "waf_classic"}


def service_class(key: str) -> type[Service[Any]]:
    libraries.require(key)
    if key == "maas":
        from saltinfra.maas.service import Maas

        return Maas
    if key == "octavia":
        from saltinfra.octavia.service import Octavia

        return Octavia
    if key == "wafv2":
        from saltinfra.waf.v2.service import WafV2

        return WafV2
    from saltinfra.waf.classic.service import WafClassic

    return WafClassic
