"""A server for each scenario, which goes back to the scenario's `before` for each trial."""

import copy
import json
import multiprocessing
import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path

import yaml

from saltinfra.maas.minions.keys import RECORD_PREFIX
from sandbox import aws
from sandbox.maas import Maas
from sandbox.openstack.project import control
from sandbox.server import Reply
from sandbox.tap import Tap
from tests.fixtures.holdings import aws as aws_holdings
from tests.fixtures.holdings.look import holdings
from tests.fixtures.holdings.model import Key
from tests.fixtures.holdings.octavia import KINDS
from tests.maas.minions.helpers import public_key_in

SCENARIOS, HALF_DONE = (
    yaml.safe_load((Path(__file__).parent / name).read_text())
    for name in ("scenarios.yaml", "half_done.yaml")
)
# By top-level key: the function that applies it, and the key of its settings.
FUNCTIONS = {
    "maas": ("maasng.apply", "maas"),
    "address_pool": ("maasng.apply_address_pool", "maas"),
    "octavia": ("octavia.apply", "octavia"),
    "wafv2": ("wafv2.apply", "wafv2"),
    "waf_classic": ("waf_classic.apply", "waf_classic"),
}


class SharedClock:
    """Simulated time, which a forked child shares with the simulator in its parent."""

    def __init__(self):
        self._seconds = multiprocessing.RawValue("d")

    def __call__(self):
        return self._seconds.value

    def __deepcopy__(self, memo):
        return self

    def sleep(self, seconds):
        self._seconds.value += seconds + 1e-9


class Stage(ExitStack):
    """Each sort has a `tap` and `settings`, and can `save`, `restore` and `look` at what its server holds."""

    shows_all = False  # whether `outcome` leaves out nothing that a run can see, such as work under way

    def __init__(self, name, salt, folder):
        super().__init__()
        self.name, self.salt, self.clock = name, salt, SharedClock()
        self._plan_file = folder / "site.plan"
        text = json.dumps((SCENARIOS | HALF_DONE)[name])
        for word, repeats in ("IMAGE", 10), ("OLD_IMAGE", 1):
            (image := folder / f"{word}.tgz").write_bytes(bytes(range(250)) * repeats)
            text = text.replace(f'"{word}"', json.dumps(str(image)))
        self.scenario = json.loads(text)
        self.before, self.after = self.scenario["before"], self.scenario["after"]
        ((self.function, self.key),) = (FUNCTIONS[key] for key in self.after if key in FUNCTIONS)

    def prepare(self):
        for key in filter(FUNCTIONS.__contains__, self.before):
            assert self._call(FUNCTIONS[key][0], self.before)["errors"] == []
        self.save()

    def reset(self):
        self.restore()
        self.tap.clear()

    def apply(self, pillar=None, **settings):
        pillar = self.after if pillar is None else pillar
        if self._plan_file.exists():
            return self._call("infra.apply", pillar, {"plan": str(self._plan_file)}, **settings)
        return self._call(self.function, pillar, **settings)

    def apply_unreviewed(self, pillar):
        return self._call("infra.apply", pillar)

    def save_plan(self):
        """From now on, `apply` is held to this plan."""
        report = self._call("infra.plan", self.after, {"save": str(self._plan_file)})
        credentials = [self.settings[key] for key in ("token", "password") if key in self.settings]
        assert report["errors"] == []
        assert not any(json.dumps(it) in self._plan_file.read_text() for it in credentials)
        return report

    def outcome(self):
        return self.look().listed()

    def is_swept(self, target):
        return True

    def sleep(self, seconds):
        self.clock.sleep(seconds)

    def error(self, status):
        return Reply(status, b"<html><title>Not now</title></html>", {"Content-Type": "text/html"})

    def _call(self, function, pillar, arguments=(), **settings):
        self.salt.config, self.salt.pillar = {self.key: self.settings | settings}, pillar
        return self.salt.call(function, **dict(arguments), __pub_fun=function)  # as Salt does for a whole job


class Simulated(Stage):
    def serve(self, simulator):
        self.simulator, self.tap = simulator, self.enter_context(Tap())
        return self.tap.front(lambda request: self.simulator(request))

    def save(self):
        self._saved = self.simulator

    def restore(self):
        self.simulator = copy.deepcopy(self._saved, {id(it): it for it in self.uncopied(self._saved)})


class MaasStage(Simulated):
    def start(self, request):
        maas = Maas(clock=self.clock)
        self.settings = {"url": self.serve(maas), "token": maas.token}
        free = self.scenario.get("free", {})
        for tag in {tag for tags in free.values() for tag in tags}:
            maas.post("tags/", name=tag)
        for hostname, tags in free.items():
            maas.seed_machine(hostname, tags=tags)

    def save(self):
        self.clock.sleep(60)  # a job that is pending cannot be copied
        self.simulator.region.jobs.run_due()
        if "fails_once" in self.scenario:
            self.simulator.fail_next(*self.scenario["fails_once"])
        super().save()

    def uncopied(self, maas):
        return [maas.lock, *(file.digest for file in maas.region.images.files)]

    def look(self):
        """An import is reported once MAAS has accepted it, and shows only when it has ended."""
        with self.simulator.lock:
            for job in "import_start", "import":
                self.simulator.region.jobs.finish(job)
        return holdings(self.simulator)

    def outcome(self):
        """Minion keys are random, so each record is listed by whether it has the key in the user data."""
        held = self.look()
        for fields in (it.fields for it in held.values() if it.kind == "machine"):
            if names := [name for name in fields if name.startswith(f"annotations.{RECORD_PREFIX}")]:
                given = fields.pop("user_data")
                given = given and public_key_in(given)
                fields["records match"] = sorted(fields.pop(name) == given for name in names)
        return held.listed()


class AwsStage(Simulated):
    def start(self, request):
        simulator = aws.Simulator()
        simulator.clock = self.clock
        self.settings = {"region": "us-east-1", "endpoint_url": self.serve(simulator)}

    def save(self):
        if blocks := self.scenario.get("blocks"):
            for address, ttl in blocks.items():
                arguments = {"name": "blocked", "addresses": address, "ttl": ttl}
                assert self._call("wafv2.add_addresses", self.before, arguments)["errors"] == []
            self.clock.sleep(3600)
        super().save()

    def uncopied(self, simulator):
        return [simulator._lock]

    def look(self):
        return aws_holdings.of_simulator(self.simulator)

    def error(self, status):
        code = {500: "WAFInternalErrorException", 503: "ThrottlingException"}[status]
        return Reply(
            500 if status == 500 else 400, json.dumps({"__type": code, "message": "Not now"}).encode()
        )


class OctaviaStage(Stage):
    """Real Octavia, whose database is copied. Its work takes real time, so a sleep first lets it finish."""

    shows_all = True

    def start(self, request):
        self._cloud = request.getfixturevalue("cloud")
        self._cloud.reset()
        self._cloud.neutron.add_floating_ip("203.0.113.7")
        self.tap, self.settings = self._cloud.tap, self._cloud.new_project().settings

    def save(self):
        files = self._cloud.database.parent.glob("*.db")  # Octavia's own, and that of its no-op drivers
        self._copies = {file: self.enter_context(closing(sqlite3.connect(":memory:"))) for file in files}
        self._ports = copy.deepcopy(self._cloud.neutron.objects)
        for file, kept in self._copies.items():
            with closing(sqlite3.connect(file)) as database:
                database.backup(kept)

    def restore(self):
        self._cloud.reset()
        self._cloud.neutron.objects = copy.deepcopy(self._ports)
        for file, kept in self._copies.items():
            with closing(sqlite3.connect(file)) as database:
                kept.backup(database)

    def outcome(self):
        """With the statuses, and without the address that Neutron picks for the new load balancer."""
        held = self.look()
        with closing(sqlite3.connect(self._cloud.database)) as database:
            for table in KINDS:
                for id, status in database.execute(f"SELECT id, provisioning_status FROM {table}"):
                    if it := held.get(Key("uuid", id)):
                        it.fields |= {"status": status} | ({"vip": None} if it.names[0] == "new" else {})
        return held.listed()

    def is_swept(self, target):
        """What all scenarios ask alike is swept in the first. The others keep one poll of the balancer."""
        method, path, _ = target.sort
        is_poll = method == "GET" and path.endswith("/loadbalancers/ID")
        is_shared = target.place < 2 or (is_poll and target.skip > 0)
        return self.name == "octavia_balancers" or not is_shared

    def look(self):
        self.sleep(0)
        return holdings(self._cloud)

    def sleep(self, seconds):
        control(self._cloud.direct.octavia, "await_jobs", seconds=120)
        if self.scenario.get("members_come_up"):
            with closing(sqlite3.connect(self._cloud.database, timeout=120)) as database, database:
                database.execute("UPDATE member SET operating_status = 'ONLINE'")
        super().sleep(seconds)


def stage_class(name):
    keys = (SCENARIOS | HALF_DONE)[name]["after"].keys()
    return OctaviaStage if "octavia" in keys else AwsStage if keys & {"wafv2", "waf_classic"} else MaasStage
