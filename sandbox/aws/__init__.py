"""Stand-ins for AWS, on loopback."""

from sandbox.aws.clients import client
from sandbox.aws.moto_server import moto, reset_moto

__all__ = ["client", "moto", "reset_moto"]
