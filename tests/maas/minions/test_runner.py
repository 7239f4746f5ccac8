"""Which keys the master accepts: with Salt's key store in this process, and then with real daemons."""

import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from salt.config import master_config

from saltinfra.boundary.minion_keys import ACCEPTED, DENIED, PENDING, REJECTED, accept
from saltinfra.maas.minions.keys import KeyPair
from sandbox import tap
from sandbox.salt.commands import Node
from sandbox.server import Reply
from tests.maas.minions.helpers import boot, given_key, minion_entry

ADMISSION = {"owner": "admin", "allow": ["web*"]}
OTHER = KeyPair.generate()


def deploy(region, maas, hostname="web", user="admin", **keys):
    maas.seed_machine(hostname)
    tree = {"token": maas.token_of(user), "region": {"machines": {hostname: minion_entry(**keys)}}}
    assert region.apply(tree)["errors"] == []
    return given_key(maas, hostname)


class KeyStore:
    """A master's config and its key files, with no daemon."""

    def __init__(self, config):
        self.config, self.folder = config, Path(config["pki_dir"])
        for status in ACCEPTED, PENDING, DENIED, REJECTED:
            (self.folder / status).mkdir(parents=True)

    def put(self, status, key, id="web"):
        (self.folder / status / id).write_text(key)

    def held(self):
        return {
            f"{file.parent.name}/{file.name}": file.read_text() for file in self.folder.glob("minions*/*")
        }

    def accept(self, id=None, pub=None, test=False):
        return accept(self.config, id, pub, test)

    def refusal(self, id="web", pub=None):
        before, result = self.held(), self.accept(id, pub)
        assert (result["result"], result["accepted"], self.held()) == (True, [], before)
        return result["refused"][id]

    @property
    def session_key_is_rotated(self):
        return Path(self.config["cachedir"], ".dfn").exists()


@pytest.fixture
def store(tmp_path, maas, monkeypatch):
    master = Node(tmp_path, "master", "master", extension=False)
    master.configure(maas=maas.settings, maas_minions=ADMISSION, sock_dir="s")
    config = master_config(str(master.config_file))
    Path(config["cachedir"]).mkdir(parents=True)
    # There is no event bus, and Salt would wait for one.
    monkeypatch.setattr("salt.utils.event.SaltEvent.fire_event", lambda *args, **kwargs: True)
    return KeyStore(config)


def test_a_pending_key_is_accepted_if_it_is_the_recorded_one(store, region, maas):
    store.put(PENDING, key := deploy(region, maas))
    deploy(region, maas, "web2")
    store.put(PENDING, key, "web2")
    before, preview = store.held(), store.accept(test=True)
    assert (preview["accepted"], store.held()) == (["web"], before)
    refused = {"web2": "its key is not the one recorded on the machine"}
    assert store.accept() == {"result": True, "accepted": ["web"], "refused": refused}
    assert store.held() == {"minions/web": key, "minions_pre/web2": key}
    assert not store.session_key_is_rotated


@pytest.mark.parametrize("status", [ACCEPTED, PENDING])
def test_a_denied_key_replaces_the_one_before_it(store, region, maas, status):
    store.put(status, OTHER.public)
    store.put(DENIED, key := deploy(region, maas))
    assert (store.accept()["accepted"], store.held()) == (["web"], {"minions/web": key})
    assert store.session_key_is_rotated == (status == ACCEPTED)
    store.put(DENIED, OTHER.public)
    assert "not the one recorded" in store.refusal()


def test_a_key_that_arrives_during_the_check_is_not_the_one_accepted(store, region, maas):
    store.put(DENIED, key := deploy(region, maas))
    maas.tap.inject(tap.before(lambda: store.put(DENIED, OTHER.public)))
    assert (store.accept()["accepted"], store.held()) == (["web"], {"minions/web": key})


def test_a_key_that_an_operator_rejected_stays_out(store, region, maas):
    store.put(REJECTED, key := deploy(region, maas))
    assert "has been rejected" in store.refusal(pub=key)


def test_the_machine_must_be_the_named_users_and_deployed(store, region, maas):
    assert "belongs to alice" in store.refusal("web2", deploy(region, maas, "web2", "alice"))
    key = deploy(region, maas)
    maas.post(f"machines/{maas.machine('web').system_id}/", "mark_broken")
    assert "the machine is Broken" in store.refusal(pub=key)
    maas.seed_machine("web3", "Deployed")
    assert "no record" in store.refusal("web3", key)
    assert "no machine" in store.refusal("web4", key)


@pytest.mark.parametrize("id", ["db", "Web", "web*", "web.maas", "web/../x", "web,db", "web\n"])
def test_an_id_that_is_not_allowed_costs_no_request(store, maas, id):
    assert (store.refusal(id, OTHER.public).startswith("its id is not"), maas.tap.requests) == (True, [])


def test_of_two_records_only_that_of_the_present_deployment_counts(store, region, maas):
    key = deploy(region, maas)
    maas.machine("web").annotations[OTHER.record_name] = OTHER.public
    assert "not for the present deployment" in store.refusal(pub=OTHER.public)
    assert store.accept("web", key)["accepted"] == ["web"]
    maas.machine("web").events.clear()
    assert "not for the present deployment" in store.refusal(pub=OTHER.public)
    del maas.machine("web").annotations[OTHER.record_name]
    assert store.accept("web", key)["accepted"] == ["web"]


def test_a_record_that_outlived_its_owner_does_not_count_for_a_deployment_by_hand(store, maas):
    url = f"machines/{maas.seed_machine('web')}/"
    maas.machine("web").annotations[OTHER.record_name] = OTHER.public
    maas.post(url, "deploy")
    assert "not for the present deployment" in store.refusal(pub=OTHER.public)


def test_an_outage_or_a_lacking_setting_accepts_nothing(store, region, maas):
    store.put(PENDING, key := deploy(region, maas))
    maas.tap.inject(tap.answer(Reply(401, b"")))
    outage = store.accept()
    store.config["maas_minions"] = {"allow": "*"}
    unset = store.accept()
    assert (outage["result"], unset["result"], store.held()) == (False, False, {"minions_pre/web": key})
    assert "does not accept the API key" in outage["comment"]
    assert unset["comment"] == "in the master's config, `maas_minions:owner` is required"


def wait_until(condition, master):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline, (master.folder / "daemon.log").read_text()[-5000:]
        time.sleep(0.2)


def test_real_minions_join_a_real_master_with_no_manual_step(salt_master, region, maas, salt):
    reactor = [{"salt/auth": ["salt://maas/reactor/accept_minions.sls"]}]
    config = {"auto_accept": False, "reactor": reactor, "maas": maas.settings, "maas_minions": ADMISSION}
    master = salt_master([], config)
    keys = {"master": "127.0.0.1", "install": False}

    def start(stack, folder, hostname="web", **files):
        root = master.folder / folder
        assert boot(maas.machine(hostname).user_data, root).returncode == 0
        for suffix, text in files.items():
            (root / f"etc/salt/pki/minion/minion.{suffix}").write_text(text)
        stack.enter_context(master.minion_in(folder))

    def is_logged(text):
        return lambda: text in (master.folder / "daemon.log").read_text()

    def accepted_keys():
        return {file.name: file.read_text() for file in master.folder.glob("etc/salt/pki/master/minions/*")}

    def answers(fun, *args):
        return master.salt("web*", fun, *args, "--timeout=3").data

    deploy(region, maas, grains={"life": "first"}, **keys)
    deploy(region, maas, "web-of-alice", "alice", **keys)
    with ExitStack() as first, ExitStack() as second, ExitStack() as strangers:
        start(strangers, "same-id", pem=OTHER.private.value, pub=OTHER.public)
        start(strangers, "alice", "web-of-alice")
        wait_until(is_logged("'web' is not accepted: its key is not the one recorded"), master)
        wait_until(is_logged("'web-of-alice' is not accepted: the machine belongs to alice"), master)
        start(first, "first")
        wait_until(lambda: answers("test.ping") == {"web": True}, master)
        assert accepted_keys() == {"web": given_key(maas)}
        strangers.close()
        first.close()

        salt.pillar = {
            "maas": {"region": {"machines": {"web": minion_entry(grains={"life": "second"}, **keys)}}}
        }
        assert region.call("redeploy_machine", "web")["errors"] == []
        start(second, "second")
        wait_until(lambda: answers("grains.get", "life") == {"web": "second"}, master)
    assert accepted_keys() == {"web": given_key(maas)}
