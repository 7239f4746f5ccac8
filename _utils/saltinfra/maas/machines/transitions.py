"""Commissioning, deploying and releasing one machine: the write, the wait, and further attempts."""

from base64 import b64encode
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from saltinfra.core.bundles import in_turn
from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.plan import HIDDEN, Bundle, Change, Events, Note, Obj, Outcome, Step
from saltinfra.core.planning.item import Item
from saltinfra.core.wait import Wait
from saltinfra.maas.machines.bmcs import power_type_of
from saltinfra.maas.machines.holds import check_not_half_rebuilt, hold_on
from saltinfra.maas.machines.images import check_system
from saltinfra.maas.machines.machines import Machines
from saltinfra.maas.machines.power import commission_options
from saltinfra.maas.machines.results import failed_script
from saltinfra.maas.machines.spec import Machine
from saltinfra.maas.machines.status import INSTALLED, RELEASABLE, RELEASING, Status, condition
from saltinfra.maas.machines.steps import until_done

COMMENT = "Requested by Salt"  # for MAAS's event log; MAAS 3.6 refuses a release with an empty form
DEPLOY_OPTIONS = ("ephemeral_deploy", "enable_hw_sync", "enable_kernel_crash_dump")


@dataclass(frozen=True)
class Transition:
    op: str
    noun: str
    busy: tuple[Status, ...]
    ends: tuple[Status, ...]  # well; the first is the usual one
    retried: Status | None = None


# Another run may have gone on to deploy the machine since the last poll.
COMMISSION = Transition(
    "commission",
    "commissioning",
    (Status.COMMISSIONING, Status.TESTING),
    (Status.READY, Status.ALLOCATED, *INSTALLED),
    Status.FAILED_COMMISSIONING,
)
DEPLOY = Transition("deploy", "deployment", (Status.DEPLOYING,), (Status.DEPLOYED,), Status.FAILED_DEPLOYMENT)
RELEASE = Transition("release", "release", RELEASING, (Status.READY, Status.NEW))


def nothing() -> Events:
    return iter(())


class TransitionSteps:
    def __init__(self, machines: Machines, item: Item[Machine], waits: bool = True) -> None:
        self.machines, self.item, self.waits = machines, item, waits
        self.comment = COMMENT
        self._timeouts = machines.service.declared.region.timeout
        self._failures: Counter[Transition] = Counter()
        self._last_change: Change | None = None
        self._kept: Obj = {}

    def keep_options(self) -> None:
        """For deploying a machine again, or one that ran from memory would have its disks overwritten."""
        machine = self.item.obj
        if machine["distro_series"]:  # a release leaves some of them set
            self._kept = {key: True for key in DEPLOY_OPTIONS if machine.get(key)}

    def change(self, work: Transition, before: str | None, details: Obj | None = None) -> Change:
        """If the wait ends badly, the status in it is corrected."""
        after = work.ends[0] if self.waits else work.busy[0]
        new = {"status": after.label, **(details or {})}
        self._last_change = Change(self.item.path, "machine", work.op, {"status": before}, new)
        return self._last_change

    def commission(self) -> Bundle:
        if not power_type_of(self.item):
            raise InfraError("cannot be commissioned without a `power_type`; `manual` is one")
        change = self.change(COMMISSION, self.item.obj["status_name"])
        return self._step(COMMISSION, change, commission_options(self.item.spec))

    def deployment(self) -> Obj:
        """What a deployment is given, fit to show."""
        spec = self.item.spec
        check_system(self.machines.service, spec.distro_series, spec.hwe_kernel)
        given = {"distro_series": spec.distro_series, "hwe_kernel": spec.hwe_kernel} | self._kept
        return {
            key: value for key, value in (given | {"user_data": spec.user_data and HIDDEN}).items() if value
        }

    def deploy(self) -> Bundle:
        if not self.item.spec.has("interfaces"):  # otherwise this run may yet finish the work
            check_not_half_rebuilt(self.item.obj)
        form, user_data = self.deployment(), self.item.spec.user_data
        if user_data:
            form["user_data"] = b64encode(user_data.encode()).decode()
        return self._step(DEPLOY, self.change(DEPLOY, self.item.obj["status_name"], self.deployment()), form)

    def release(self, erasure: Obj) -> Bundle:
        return self._step(RELEASE, self.change(RELEASE, self.item.obj["status_name"], erasure), erasure)

    def follow(
        self, work: Transition, then: Callable[[], Events] = nothing, forecast: Iterable[Change] = ()
    ) -> Step:
        """Wait for the work to end, and go on with `then`, of which `forecast` is the preview."""
        change, self._last_change = self._last_change, None
        return Step(self.item.path, list(forecast), then=lambda: self._wait(work, then, change))

    def failed(self, work: Transition, then: Callable[[], Events]) -> Events:
        """Another attempt, if any is left. A machine that failed to deploy has to be released first."""
        self._failures[work] += 1
        tries, machine = self._failures[work], self.item.obj
        attempts = self.item.spec.attempts or self._timeouts.attempts
        ending = f"its {work.noun} ended in {condition(machine)}"
        cause = failed_script(self.machines.client, machine)
        if machine["status"] != work.retried or tries >= attempts:
            raise InfraError(f"{ending}, at attempt {tries}{cause}" if tries > 1 else ending + cause)
        yield Note("warnings", self.item.path, f"{ending}, at attempt {tries} of {attempts}{cause}")
        self.keep_options()

        def deploy() -> Events:
            yield in_turn([self.deploy(), self.follow(work, then)])

        if work is COMMISSION:
            yield in_turn([self.commission(), self.follow(work, then)])
        else:
            yield in_turn([self.release({}), self.follow(RELEASE, deploy)])

    def _wait(self, work: Transition, then: Callable[[], Events], change: Change | None) -> Events:
        item = self.item
        wait = Wait(
            f"the {work.noun} of {item.name}",
            self.machines.reader.poll,
            item.obj["system_id"],
            done=lambda machine: machine is None or machine["status"] not in work.busy,
            status=lambda machine: f"{machine['status_name']}: {machine['status_message']}",
            timeout=self._timeouts.deployed if work is DEPLOY else self._timeouts.ready,
        )
        try:
            yield wait
        except InfraError:
            yield from _corrected(change, work, wait.seen)
            raise
        yield from _corrected(change, work, wait.seen)
        if wait.seen is None:
            raise InfraError(f"the machine was deleted during its {work.noun}")
        item.live = wait.seen
        if item.obj["status"] in work.ends:
            yield from then()
        else:
            yield from self.failed(work, then)

    def _step(self, work: Transition, change: Change, form: Obj) -> Bundle:
        item, planned_on = self.item, self.item.obj

        def write() -> None:
            # An image import or a slow neighbour may have come between the plan and this turn.
            if not self._is_still_to_do(work, planned_on):
                raise InfraError(f"it became {item.obj['status_name']} meanwhile", Failure.STALE)
            if work is DEPLOY:
                check_not_half_rebuilt(item.obj)
            url = self.machines.url_of(item.obj)
            item.live = self.machines.client.post(url, form | {"comment": self.comment}, op=work.op)

        step = Step(item.path, [change], write, after=[] if work is RELEASE else self.machines.boots_after)
        return until_done(step, lambda: not self._is_still_to_do(work, planned_on))

    def _is_still_to_do(self, work: Transition, planned_on: Obj) -> bool:
        """Reads the machine again."""
        self.machines.reader.reread(self.item)
        machine = self.item.obj
        owner = machine["owner"] != planned_on["owner"] and self.machines.reader.other_owner(machine)
        if obstacle := hold_on(machine) or (owner and f"{owner} has taken it"):
            raise InfraError(f"its {work.noun} was called off, because {obstacle}")
        if work is DEPLOY:
            return machine["status"] in (Status.READY, Status.ALLOCATED)
        if work is RELEASE and planned_on["status"] == Status.DEPLOYING:
            return machine["status"] in RELEASABLE
        run = "current_commissioning_result_id"
        has_run = machine[run] != planned_on[run] and machine["commissioning_status_name"] in (
            "Passed",
            "Failed",
        )
        return machine["status"] == planned_on["status"] and not has_run


def _corrected(change: Change | None, work: Transition, machine: Obj | None) -> Events:
    """The change was reported with the status that was hoped for. `machine` is what the wait saw last."""
    if change and not (machine and machine["status"] in work.ends):
        new = (change.new or {}) | {"status": machine["status_name"] if machine else work.busy[0].label}
        yield Outcome(change, Change(change.path, change.kind, change.action, change.old, new))
