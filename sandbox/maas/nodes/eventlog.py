"""What has happened to a machine."""

from dataclasses import dataclass, field
from datetime import datetime, timezone

from sandbox.maas.model import Node
from sandbox.maas.store import Json

LEVELS = {"AUDIT": 0, "DEBUG": 10, "INFO": 20, "WARNING": 30, "ERROR": 40, "CRITICAL": 50}


@dataclass
class Event:
    id: int
    node: Node
    type: str
    level: str
    description: str
    username: str
    action: str
    created: datetime = field(default_factory=lambda: datetime.now(timezone.utc))

    @property
    def message(self) -> str:
        return f"{self.type} - {self.description}" if self.description else self.type

    def json(self) -> Json:
        return {
            "id": self.id,
            "node": self.node.system_id,
            "hostname": self.node.hostname,
            "type": self.type,
            "level": self.level,
            "description": self.description,
            "username": self.username,
            "created": self.created.strftime("%a, %d %b. %Y %H:%M:%S"),
        }
