"""Texts that MAAS keeps a history of."""

from dataclasses import dataclass, field
from datetime import datetime, timezone
from email.utils import format_datetime

from sandbox.maas.model import Node, Subnet, render
from sandbox.maas.store import Json, Row


@dataclass
class Revision:
    """One version of a snippet's or a script's text."""

    id: int
    text: str
    comment: str | None = None
    created: str = field(default_factory=lambda: format_datetime(datetime.now(timezone.utc)))


@dataclass(eq=False)
class Snippet(Row):
    name: str = ""
    description: str = ""
    enabled: bool = True
    node: Node | None = None
    subnet: Subnet | None = None
    history: list[Revision] = field(default_factory=list)  # newest first

    def json(self) -> Json:
        return render(
            self,
            f"dhcp-snippets/{self.id}/",
            "id name description enabled",
            node=self.node and {key: it for key, it in self.node.json().items() if key != "system_id"},
            subnet=self.subnet and self.subnet.json(),
            global_snippet=not (self.node or self.subnet),
            value=self.history[0].text,
            history=[{"id": r.id, "value": r.text, "created": r.created} for r in self.history],
        )
