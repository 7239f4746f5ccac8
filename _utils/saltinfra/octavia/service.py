"""Octavia's kinds, and the writer of each."""

from saltinfra.core.plan import Events
from saltinfra.core.planning.tree import with_collections
from saltinfra.core.planning.writer import steps_for_all
from saltinfra.octavia.admin.offers import AvailabilityZones, Flavors
from saltinfra.octavia.admin.profiles import AvailabilityZoneProfiles, FlavorProfiles
from saltinfra.octavia.admin.quotas import Quotas
from saltinfra.octavia.floating_ip import FloatingIp
from saltinfra.octavia.l7policies import L7Policies
from saltinfra.octavia.listeners import Listeners
from saltinfra.octavia.loadbalancers import LoadBalancers
from saltinfra.octavia.members import Members
from saltinfra.octavia.octavia_kind import OctaviaKind
from saltinfra.octavia.pools import Pools
from saltinfra.octavia.session import FEW, OctaviaSession
from saltinfra.octavia.settings import OctaviaSettings
from saltinfra.octavia.tree import OctaviaTree
from saltinfra.octavia.writers.default_pool import AWAITS_POOL, PoolWriter
from saltinfra.octavia.writers.disabled_until_whole import BUILDING, DisabledUntilWhole
from saltinfra.octavia.writers.loadbalancer import FloatingIpWriter, LoadBalancerWriter
from saltinfra.octavia.writers.member_batch import MemberWriter
from saltinfra.octavia.writers.one_at_a_time import OctaviaWriter
from saltinfra.octavia.writers.policies import PolicyWriter


class Octavia(OctaviaSession):
    kinds = (
        FlavorProfiles,
        Flavors,
        AvailabilityZoneProfiles,
        AvailabilityZones,
        Quotas,
        LoadBalancers,
    )
    passing_tags = (BUILDING, AWAITS_POOL)
    writers = {
        OctaviaKind: OctaviaWriter,
        LoadBalancers: LoadBalancerWriter,
        FloatingIp: FloatingIpWriter,
        Listeners: DisabledUntilWhole,
        L7Policies: PolicyWriter,
        Pools: PoolWriter,
        Members: MemberWriter,
    }
    settings_spec = OctaviaSettings
    tree_spec = with_collections(OctaviaTree, kinds)

    def plan(self) -> Events:
        selected = self.kind(LoadBalancers).collection.entries or {}
        self.reads_widely = not self.is_partial or len(selected) > FEW
        yield from steps_for_all(self)
        self.reads_widely = False
