"""A certificate is uploaded before its listeners and pools are written, and old versions go after them.

The secrets' names hold all that a later run needs in order to finish.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from saltinfra.core.bundles import guarded, steps_in
from saltinfra.core.errors import InfraError
from saltinfra.core.messages import some
from saltinfra.core.plan import Bundle, Event, Events, Obj
from saltinfra.core.planning.item import Item, released
from saltinfra.core.planning.planner import Edit, ItemPlan
from saltinfra.core.planning.writer import Writer
from saltinfra.octavia.certificates.kind import Certificates
from saltinfra.octavia.certificates.usage import Outlook, uses
from saltinfra.octavia.session import OctaviaSession


class CertificateWriter(Writer[Certificates]):
    service: OctaviaSession

    def item(self, plan: ItemPlan) -> Events:
        """Only the upload. What can be deleted shows once the load balancers are planned."""
        item = plan.item
        if not item.spec.absent:
            yield from self.own(plan)
        kept = None if plan.edit else (item.live or {}).get("id")
        versions = [it for it in self.kind.secrets() if it["name"] == (item.live or {}).get("name")]
        self.kind.outdated += [(item, it) for it in versions if it["id"] != kept]

    def deletions(self, planned: list[Event]) -> Events:
        if self.kind.outdated:
            outlook = Outlook(self.service, steps_in(planned))
            for item, secret in self.kind.outdated:
                yield from guarded(item.path, self._deletion(item, secret, outlook))

    def _deletion(self, item: Item[Any], secret: Obj, outlook: Outlook) -> Iterator[Event]:
        staying, releasing = outlook.of(secret)
        if staying and item.spec.absent:
            raise InfraError(f"not deleted, because it is used by {some(staying)}")
        if staying:
            yield item.warning(f"the old version {secret['version']} stays, as it is used by {some(staying)}")
            return
        old = self.kind.collection.removal(secret)
        old.path = (*item.path, secret["version"])
        needs: list[Any] = [item.path, *releasing, released(self.kind.noun, item.obj["id"])]
        yield Bundle(self.converge(old), needs=needs)

    def steps(self, edit: Edit) -> Events:
        """A report must not read as if a renewal deleted the certificate itself."""
        if edit.item.spec.absent:
            edit = replace(edit, change=replace(edit.change, kind="certificate_version"))
        return super().steps(edit)

    def send(self, edit: Edit) -> None:
        """Barbican has no conditional deletion, so the users are read again just before."""
        if edit.item.spec.absent and (users := uses(self.service)[edit.item.obj["id"]]):
            raise InfraError(f"not deleted, because it is now used by {some(map(str, users))}")
        super().send(edit)

    def read_again(self, item: Item[Any]) -> None:
        if item.spec.absent:
            self.service.forget()
            item.live = item.live if item.live in self.kind.secrets() else None
        else:
            self.kind.collection.reread(item)
