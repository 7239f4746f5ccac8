"""Octavia's kinds, and the writer of each."""

from saltinfra.core.expansion import Expansion, ReadFile
from saltinfra.core.plan import Events, Obj, Path
from saltinfra.core.planning.tree import with_collections
from saltinfra.core.planning.writer import steps_for_all
from saltinfra.octavia.admin.offers import AvailabilityZones, Flavors
from saltinfra.octavia.admin.profiles import AvailabilityZoneProfiles, FlavorProfiles
from saltinfra.octavia.admin.quotas import Quotas
from saltinfra.octavia.certificates.kind import Certificates
from saltinfra.octavia.certificates.spec import with_files
from saltinfra.octavia.certificates.writer import CertificateWriter
from saltinfra.octavia.floating_ip import FloatingIp
from saltinfra.octavia.gate.marks import WAITING
from saltinfra.octavia.gate.writer import GatedPoolWriter
from saltinfra.octavia.l7policies import L7Policies
from saltinfra.octavia.listeners import Listeners
from saltinfra.octavia.loadbalancers import LoadBalancers
from saltinfra.octavia.members import Members
from saltinfra.octavia.octavia_kind import OctaviaKind
from saltinfra.octavia.pools import Pools
from saltinfra.octavia.session import FEW, OctaviaSession
from saltinfra.octavia.settings import OctaviaSettings
from saltinfra.octavia.tree import OctaviaTree
from saltinfra.octavia.writers.default_pool import AWAITS_POOL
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
        Certificates,
        LoadBalancers,
    )
    passing_tags = (BUILDING, AWAITS_POOL, WAITING)
    writers = {
        Certificates: CertificateWriter,
        OctaviaKind: OctaviaWriter,
        LoadBalancers: LoadBalancerWriter,
        FloatingIp: FloatingIpWriter,
        Listeners: DisabledUntilWhole,
        L7Policies: PolicyWriter,
        Pools: GatedPoolWriter,
        Members: MemberWriter,
    }
    settings_spec = OctaviaSettings
    tree_spec = with_collections(OctaviaTree, kinds)

    @classmethod
    def expand(cls, tree: Obj, root: Path, read_file: ReadFile) -> Expansion:
        return with_files(tree, root, read_file)

    def foreseen_failures(self) -> Events:
        return self.kind(Certificates).foreseen()

    def plan(self) -> Events:
        selected = self.kind(LoadBalancers).collection.entries or {}
        self.reads_widely = not self.is_partial or len(selected) > FEW
        yield from (planned := list(steps_for_all(self)))
        yield from CertificateWriter(self.kind(Certificates)).deletions(planned)
        self.reads_widely = False
