"""What stands under the `octavia` key, beside the collections that `service` registers."""

from saltinfra.core.settings import Tree
from saltinfra.octavia.settings import OctaviaSettings


class OctaviaTree(OctaviaSettings, Tree):
    # These install Octavia itself, which is another formula's job.
    foreign = frozenset({"api", "client", "manager", "server", "upgrade", "worker"})
