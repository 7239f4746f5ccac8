"""What every simulated controller reports about itself."""

from sandbox.maas.store import Json

RACK_SERVICES = "rackd agent http tftp dhcpd dhcpd6 ntp_rack proxy_rack syslog_rack"
REGION_SERVICES = "regiond bind9 proxy reverse_proxy ntp_region syslog_region temporal temporal-worker"

_CHECKS = "commissioning testing cpu_test memory_test storage_test network_test interface_test other_test"
_PARTS = {
    "system": "vendor product family version sku serial",
    "cpu": "model",
    "mainboard": "vendor product serial version firmware_vendor firmware_date firmware_version",
    "chassis": "vendor type serial version",
}

CONTROLLER_HARDWARE: Json = {
    "osystem": "ubuntu",
    "distro_series": "noble",
    "architecture": "amd64/generic",
    "cpu_count": 4,
    "cpu_speed": 0,
    "memory": 8192,
    "swap_size": None,
    "power_type": "",
    "power_state": "unknown",
    "status_action": None,
    "hardware_uuid": None,
    "hardware_info": {
        f"{part}_{fact}": "Unknown" for part, facts in _PARTS.items() for fact in facts.split()
    },
    **{f"current_{kind}_result_id": None for kind in ("commissioning", "testing", "installation")},
    **{f"{check}_status": -1 for check in _CHECKS.split()},
    **{f"{check}_status_name": "Unknown" for check in _CHECKS.split()},
}
