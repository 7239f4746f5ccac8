"""Starts the cloud's servers, and controls them while they run."""

import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from sandbox.openstack.neutron import Neutron
from sandbox.openstack.project import Project, Urls, control
from sandbox.process import ROOT, running
from sandbox.server import Server
from sandbox.tap import Tap

PYTHON = Path(os.environ.get("SALTINFRA_OPENSTACK_PYTHON", ROOT / ".venv-openstack" / "bin" / "python"))


class Cloud:
    """`tap` sees what clients send to the services, and nothing that they send each other."""

    def __init__(self, tap: Tap, neutron: Neutron, direct: Urls, admin_password: str) -> None:
        self.tap = tap
        self.neutron = neutron
        self.direct = direct
        self.urls = Urls(
            tap.front(direct.keystone),
            tap.front(direct.octavia),
            tap.front(neutron),
            tap.front(direct.barbican),
        )
        catalog = {"identity": f"{self.urls.keystone}/v3", "load-balancer": self.urls.octavia}
        catalog |= {"network": self.urls.neutron, "key-manager": self.urls.barbican}
        untapped = {"identity": f"{direct.keystone}/v3", "key-manager": direct.barbican}
        admin = self._keystone("bootstrap", password=admin_password, direct=untapped, catalog=catalog)
        self.admin = self._project("admin", admin_password, admin)
        self.reset()

    def new_project(self) -> Project:
        """An empty project, and a user who has the role `member` in it."""
        name, password = f"project-{secrets.token_hex(4)}", f"secret-{secrets.token_hex(12)}"
        return self._project(name, password, self._keystone("add_project", name=name, password=password))

    def reset(self) -> None:
        """Let waiting jobs finish, then stop every HAProxy, and reset the controls, Neutron and the tap."""
        self._octavia("reset")
        self._keystone("reset")
        self.neutron.reset()
        self.tap.clear()

    def delay_jobs(self, seconds: float) -> None:
        """Keep each write PENDING for longer. A lower value also frees the jobs that are waiting."""
        self._octavia("delay_jobs", seconds=seconds)

    def fail_next(self, count: int = 1) -> None:
        """Fail the driver in the next `count` jobs that reach it; Octavia's rollback sets the statuses."""
        self._octavia("fail_next", count=count)

    def set_status(self, id: str, *, provisioning: str | None = None, operating: str | None = None) -> None:
        """Write to the database row of any object, from a load balancer to an L7 rule."""
        self._octavia("set_status", id=id, provisioning=provisioning, operating=operating)

    def set_page_size(self, limit: int) -> None:
        self._octavia("set_page_size", limit=limit)

    def set_token_lifetime(self, seconds: int) -> None:
        """For tokens issued from now on."""
        self._keystone("set_token_lifetime", seconds=seconds)

    def revoke_tokens(self) -> None:
        """Revoke every token issued since the last reset. New ones work at once."""
        self._keystone("revoke_tokens")
        self._octavia("forget_tokens")

    def add_bare_load_balancers(self, project: Project, count: int) -> None:
        """Crowd a project quickly with `bare-0`, `bare-1` and so on, written straight to the database."""
        self._octavia("add_bare_load_balancers", project_id=project.id, count=count)

    def flavor(self, name: str) -> str:
        """The id of the flavor of that name, which is created if need be."""
        if found := self.admin.get("flavors", name=name):
            return str(found[0]["id"])
        profile = {"name": name, "provider_name": "amphora", "flavor_data": "{}"}
        profile_id = self.admin.post("flavorprofiles", {"flavorprofile": profile})["id"]
        flavor = {"name": name, "flavor_profile_id": profile_id}
        return str(self.admin.post("flavors", {"flavor": flavor})["id"])

    def availability_zone(self, name: str) -> str:
        """Create the zone if need be. A zone has no id but its name, which is returned."""
        if not self.admin.get("availabilityzones", name=name):
            profile = {"name": name, "provider_name": "amphora", "availability_zone_data": "{}"}
            made = self.admin.post("availabilityzoneprofiles", {"availability_zone_profile": profile})
            zone = {"name": name, "availability_zone_profile_id": made["id"]}
            self.admin.post("availabilityzones", {"availability_zone": zone})
        return name

    def api_fields(self) -> dict[str, dict[str, set[str]]]:
        """The fields that the installed Octavia takes, as `{"pool": {"POST": {...}, "PUT": {...}}, ...}`."""
        kinds = self._octavia("api_fields")
        return {kind: {verb: set(names) for verb, names in verbs.items()} for kind, verbs in kinds.items()}

    def _project(self, name: str, password: str, ids: dict[str, str]) -> Project:
        return Project(ids["project"], name, ids["user"], password, self.tap, self.urls, self.direct)

    def _keystone(self, method: str, /, **arguments: Any) -> Any:
        return control(self.direct.keystone, method, **arguments)

    def _octavia(self, method: str, /, **arguments: Any) -> Any:
        return control(self.direct.octavia, method, **arguments)


@contextmanager
def _service(name: str, folder: Path, **settings: str) -> Iterator[str]:
    """Yields the service's URL as soon as it listens. Requests then wait until it has loaded."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True, mode=0o700)
    (folder / "settings.json").write_text(json.dumps(settings))
    address = folder / "url"
    command = [str(PYTHON), "-m", f"sandbox.openstack.services.{name}", str(folder)]
    with running(command, folder / "log", address.exists, {"PYTHONPATH": str(ROOT)}):
        yield address.read_text()


@contextmanager
def cloud(folder: Path) -> Iterator[Cloud]:
    """Start an empty cloud. Data and logs go to subfolders of `folder`, which are replaced."""
    if not PYTHON.exists():
        raise RuntimeError(f"{PYTHON} is missing: install sandbox/openstack/requirements.txt there")
    folder, password, neutron = folder.resolve(), f"secret-{secrets.token_hex(12)}", Neutron()
    with ExitStack() as stack:
        network = stack.enter_context(Server(neutron)).url
        keystone = stack.enter_context(_service("identity", folder / "identity"))
        access = {"keystone": keystone, "password": password}
        barbican = stack.enter_context(_service("keys", folder / "keys", **access))
        octavia = stack.enter_context(
            _service("balancer", folder / "balancer", neutron=network, barbican=barbican, **access)
        )
        direct = Urls(keystone, octavia, network, barbican)
        try:
            started = Cloud(stack.enter_context(Tap()), neutron, direct, password)
        except ConnectionError as error:
            logs = [(folder / name / "log").read_text()[-3000:] for name in ("identity", "balancer")]
            raise RuntimeError("\n".join(["Keystone or Octavia did not start:", *logs])) from error
        yield started
