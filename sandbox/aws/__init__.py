"""Stand-ins for AWS, on loopback."""

from sandbox.aws.account import ACCOUNT
from sandbox.aws.clients import client
from sandbox.aws.moto_server import moto, reset_moto
from sandbox.aws.simulator import Simulator

__all__ = ["ACCOUNT", "Simulator", "client", "moto", "reset_moto"]
