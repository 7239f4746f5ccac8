"""A simple kind takes one new file and one line that registers it. All else follows from those."""

import json
import os
import shutil
import subprocess
import sys
from itertools import count

import pytest

from sandbox.process import ROOT
from sandbox.salt import Minion
from sandbox.server import Reply
from sandbox.tap import Tap

NEW_FILE = '''\
from saltinfra.core.spec import Entry
from saltinfra.maas.maas_kind import MaasKind


class Contact(Entry):
    email: str | None = None
    """Where alerts are sent."""
    on_call: bool = False


class Contacts(MaasKind[Contact]):
    """The people whom the region alerts."""

    noun = "contact"
    example = "ops: {email: ops@example.org}"
    spec = Contact
    place = ("region", "contacts")
    endpoint = "contacts/"
    required = ("email",)
'''
NEW_LINE = "from saltinfra.maas.region.contacts import Contacts\n"

pytestmark = [pytest.mark.real_salt, pytest.mark.xdist_group("new kind")]


class ContactServer:
    """MAAS has no contacts, so this serves them, in the manner of its API."""

    def __init__(self):
        self.contacts = {}
        self._ids = count(1)

    def __call__(self, request):
        assert request.path.startswith("/MAAS/api/2.0/contacts/")
        id = int(request.path.removeprefix("/MAAS/api/2.0/contacts/").strip("/") or 0)
        if request.method == "GET":
            return Reply.of_json(200, list(self.contacts.values()))
        if request.method == "DELETE":
            del self.contacts[id]
            return Reply(204)
        if request.method == "POST":
            id = next(self._ids)
            self.contacts[id] = {"id": id, "on_call": False}
        for key, (value,) in request.form.items():
            self.contacts[id][key] = json.loads(value) if key == "on_call" else value
        return Reply.of_json(200, self.contacts[id])

    def held(self):
        return {each["name"]: (each["email"], each["on_call"]) for each in self.contacts.values()}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy of the source with the new kind, after `make reference`."""
    copy = tmp_path_factory.mktemp("new_kind")
    for folder in ("_modules", "_states", "_pillar", "_utils", "docs"):
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    maas = copy / "_utils/saltinfra/maas"
    (maas / "region/contacts.py").write_text(NEW_FILE)
    with (maas / "registry.py").open("a") as registry:
        registry.write(NEW_LINE)
    environment = os.environ | {"PYTHONPATH": "_utils"}
    subprocess.run([sys.executable, "-m", "docs.generate"], cwd=copy, env=environment, check=True)
    return copy


@pytest.fixture
def server():
    with Tap() as tap:
        server = ContactServer()
        server.tap, server.settings = tap, {"url": tap.front(server), "token": "consumer:token:secret"}
        yield server


@pytest.fixture
def copy_minion(source, server, tmp_path):
    config = {"module_dirs": [str(source)], "maas": server.settings}
    return Minion(tmp_path / "minion", config, extension=False)


def test_it_has_a_reference_page_and_a_schema(source):
    page = (source / "docs/reference/maas.md").read_text()
    assert "## `maas:region:contacts:NAME`" in page
    assert "| `email` | text |  | Where alerts are sent. |" in page
    assert "`maasng.contact_present(name)`" in page
    assert "Where alerts are sent." in (source / "docs/reference/pillar.schema.json").read_text()


def test_it_has_help(copy_minion):
    (function,) = copy_minion.call("sys.doc", "maasng.create_contact").data.values()
    state = copy_minion.call("sys.state_doc", "maasng.contact_present").data["maasng.contact_present"]
    for text in (function, state):
        assert "The people whom the region alerts." in text
        assert "email (text; required to create): Where alerts are sent." in text
    assert "salt-call maasng.create_contact ops email=ops@example.org" in function


def test_it_has_functions(copy_minion, server):
    call = copy_minion.call
    assert call("maasng.create_contact", "ops", email="ops@example.org").code == 0
    assert server.held() == {"ops": ("ops@example.org", False)}
    assert call("maasng.update_contact", "ops", on_call=True).code == 0
    assert server.held() == {"ops": ("ops@example.org", True)}
    assert call("maasng.list_contacts").data == [server.contacts[1]]
    assert call("maasng.get_contact", "ops").data == server.contacts[1]
    assert call("maasng.delete_contact", "ops").code == 0
    assert server.held() == {}


def test_it_has_states_and_an_export(copy_minion, server):
    server.contacts[90] = {"id": 90, "name": "old", "email": "old@example.org", "on_call": False}
    copy_minion.set_pillar({"maas": {"region": {"contacts": {"ops": {"email": "ops@example.org"}}}}})
    copy_minion.write_sls(
        "contacts",
        "region: maasng.managed\n"
        "night: {maasng.contact_present: [email: night@example.org, on_call: true]}\n"
        "old: maasng.contact_absent\n",
    )
    assert copy_minion.call("state.apply", "contacts").code == 0
    assert server.held() == {"ops": ("ops@example.org", False), "night": ("night@example.org", True)}

    server.tap.clear()
    assert copy_minion.call("state.apply", "contacts").code == 0
    assert server.tap.writes == []

    contacts = {"ops": {"email": "ops@example.org"}, "night": {"email": "night@example.org", "on_call": True}}
    exported = copy_minion.call("maasng.export", kind="contacts").data
    assert exported == {"maas": {"region": {"contacts": contacts}}}
