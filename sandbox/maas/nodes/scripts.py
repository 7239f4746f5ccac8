"""The scripts of one commissioning, test or installation, and how each ended."""

import base64
from dataclasses import dataclass, field

from sandbox.maas.store import Json

RESULTS = {"Unknown": -1, "Pending": 0, "Passed": 2, "Failed": 3, "Aborted": 5, "Skipped": 9}


@dataclass
class ScriptResult:
    id: int
    name: str
    disk: str = ""  # a disk's test runs once for each
    status: str = "Pending"
    exit_status: int | None = None
    output: str = ""

    def end(self, exit_status: int, output: str = "") -> None:
        self.status, self.exit_status, self.output = (
            "Failed" if exit_status else "Passed",
            exit_status,
            output,
        )

    def json(self, with_output: bool) -> Json:
        return {
            "id": self.id,
            "name": self.name,
            "status": RESULTS[self.status],
            "status_name": self.status,
            "exit_status": self.exit_status,
            "parameters": {"storage": {"value": {"name": self.disk}}} if self.disk else {},
        } | ({"output": base64.b64encode(self.output.encode()).decode()} if with_output else {})


@dataclass
class ScriptRun:
    id: int | None = None
    result: str = "Unknown"
    scripts: list[ScriptResult] = field(default_factory=list)

    def end(self, result: str) -> None:
        if self.result != "Pending":
            return
        self.result = result
        for script in (script for script in self.scripts if script.status == "Pending"):
            if result == "Passed":
                script.end(0)
            else:
                script.status = "Failed" if result == "Failed" else "Aborted"

    def fail(self, name: str, exit_status: int, output: str) -> None:
        """That script fails, and the others pass."""
        for script in self.scripts:
            if script.name == name:
                script.end(exit_status, output)
        self.end("Passed")
        self.result = "Failed"
