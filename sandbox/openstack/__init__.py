"""Real Keystone and Octavia, with a Neutron stub, on loopback. A VIP on loopback gets a real HAProxy."""

from sandbox.openstack.launch import Cloud, cloud
from sandbox.openstack.neutron import NETWORK_ID, SUBNET_ID
from sandbox.openstack.project import ApiError, Project

__all__ = ["NETWORK_ID", "SUBNET_ID", "ApiError", "Cloud", "Project", "cloud"]
