"""What happens to a region outside its API."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sandbox.maas import api
from sandbox.maas.model import Rack
from sandbox.maas.simulator import Simulator, event

__all__ = ["RegionEvents", "api"]


class RegionEvents(Simulator):
    @event
    def second_rack(self) -> str:
        """rack2 registers on the default VLAN, without a connection. Gives its system_id."""
        rack = self.region.add_rack()
        rack.connected = False
        return rack.system_id

    @event
    def rack_joins_vlan(self, vlan_id: int, name: str = "", mac: str = "", rack: str = "rack01") -> None:
        """The rack reports an interface on the VLAN with this database id."""
        node = self._rack(rack)
        count = len(node.interfaces)
        mac = mac or f"{node.interfaces[0].mac[:-2]}{count + 1:02x}"
        self.region.add_rack_nic(node, self.region.vlans[vlan_id], name or f"eth{count}", mac)

    @event
    def rack_connection(self, up: bool, rack: str = "rack01") -> None:
        self._rack(rack).connected = up

    @event
    def rename_rack(self, hostname: str, rack: str = "rack01") -> None:
        self._rack(rack).hostname = hostname

    @event
    def offer_images(
        self, *releases: str, os: str = "ubuntu", arches: Sequence[str] = ("amd64", "arm64")
    ) -> None:
        """Every reachable boot source offers these releases too, such as xenial and bionic."""
        self.region.images.catalogue |= {(os, release): list(arches) for release in releases}

    @event
    def add_image(self, release: str, os: str = "ubuntu", arch: str = "amd64") -> None:
        """The region holds this image, as if it had been imported earlier."""
        self.region.images.download(os, release, arch)

    @event
    def catalogue_cached(self) -> None:
        for source in self.region.images.sources:
            self.region.jobs.finish(("catalogue", source))

    @event
    def import_finishes(self) -> None:
        self.region.jobs.finish("import_start")
        self.region.jobs.finish("import")

    @event
    def rack_sync_finishes(self) -> None:
        for rack in self.region.racks:
            self.region.jobs.finish(("rack_sync", rack))

    @contextmanager
    def overlapping(self) -> Iterator[None]:
        """The requests made meanwhile run in transactions that began together.

        So a reservation does not see a DNS name that another has just created, and creates it again.
        """
        self.region.names.snapshot = self.region.names.next_id
        try:
            yield
        finally:
            self.region.names.snapshot = None

    def _rack(self, key: str) -> Rack:
        rack = self.region.find_rack(key)
        if rack is None:
            raise LookupError(f"no rack {key}")
        return rack
