"""Machines and devices: the records and their behaviour here, the endpoints in `api`.

NodeEvents has what a test can arrange. `durations` knows commission, test, deploy, erase, release,
enter_rescue and exit_rescue.
"""

from sandbox.maas.nodes import api
from sandbox.maas.nodes.events import NodeEvents

__all__ = ["NodeEvents", "api"]
