"""What Octavia's two common providers refuse with a 501, so that a preview refuses it too."""

from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Obj

OVN = "ovn"
AMPHORA = ("amphora", "amphorav2", "octavia")  # three names for one provider

_TRANSPORTS = ("TCP", "UDP", "SCTP")
# By kind and field: the values that the provider takes.
_OVN_TAKES: dict[str, dict[str, tuple[str, ...]]] = {
    "listener": {"protocol": _TRANSPORTS, "allowed_cidrs": ()},
    "pool": {
        "protocol": _TRANSPORTS,
        "lb_algorithm": ("SOURCE_IP_PORT", "SOURCE_IP"),
        "session_persistence": ("SOURCE_IP",),
    },
    "member": {"monitor_address": (), "monitor_port": ()},
    "healthmonitor": {"type": ("TCP", "UDP-CONNECT")},
    "l7policy": {"action": ()},
}
_AMPHORA_TAKES = {"pool": {"lb_algorithm": ("ROUND_ROBIN", "LEAST_CONNECTIONS", "SOURCE_IP")}}
_TAKES = {OVN: _OVN_TAKES} | dict.fromkeys(AMPHORA, _AMPHORA_TAKES)


def check_provider(provider: str | None, noun: str, values: Obj) -> None:
    for key, taken in _TAKES.get(provider or "", {}).get(noun, {}).items():
        value = values.get(key)
        value = value["type"] if isinstance(value, dict) else value
        if value and not taken:
            raise InfraError(
                f"the provider `{provider}` has no {'L7 policies' if key == 'action' else f'`{key}`'}"
            )
        if value and value not in taken:
            raise InfraError(f"the provider `{provider}` has no `{key}` {value}; it takes {', '.join(taken)}")
