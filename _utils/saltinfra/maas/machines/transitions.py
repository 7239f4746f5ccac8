"""Commissioning, deploying and releasing one machine: the write, the wait, and further attempts."""

from base64 import b64encode
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from saltinfra.core.bundles import in_turn
from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.plan import Bundle, Change, Event, Events, Obj, Outcome, Step
from saltinfra.core.planning.item import Item
from saltinfra.core.secrets import Secret
from saltinfra.core.sources import OutOfService
from saltinfra.core.wait import Wait
from saltinfra.maas.kept import kept_machine
from saltinfra.maas.machines.annotations import annotations_for, deploy_annotated
from saltinfra.maas.machines.bmcs import power_type_of
from saltinfra.maas.machines.images import check_system
from saltinfra.maas.machines.machines import Machines
from saltinfra.maas.machines.power import commission_options
from saltinfra.maas.machines.results import failed_script, where_to_look
from saltinfra.maas.machines.scripts import check_scripts, chosen_scripts
from saltinfra.maas.machines.spec import Machine
from saltinfra.maas.machines.status import (
    BY_STATUS,
    FAILED,
    INSTALLED,
    RELEASABLE,
    RELEASING,
    Status,
    check_not_half_rebuilt,
    condition,
    hold_on,
)
from saltinfra.maas.machines.steps import until_done
from saltinfra.maas.minions.keys import KeyPair
from saltinfra.maas.minions.user_data import version_range, with_minion

COMMENT = "Requested by Salt"  # for MAAS's event log; MAAS 3.6 refuses a release with an empty form
DEPLOYED_WITH = ("distro_series", "hwe_kernel", "revision", "ephemeral_deploy", "enable_hw_sync")
DEPLOY_OPTIONS = ("ephemeral_deploy", "enable_hw_sync", "enable_kernel_crash_dump")

Then = Callable[[], Iterable[Event]]  # plans what follows a transition, once that has succeeded


@dataclass(frozen=True)
class Transition:
    """A change of status that one request starts, and that MAAS takes a while to finish."""

    op: str  # the API's operation that starts it
    noun: str  # for messages
    busy: tuple[Status, ...]  # the statuses while it is under way
    ends: tuple[Status, ...]  # the statuses that mean success; the first is the usual one
    retried: Status | None = None  # the failed status after which `attempts` allows another try
    restarts: tuple[Status, ...] = ()  # the statuses from which a second request may start it


# Another run may have gone on to deploy the machine since the last poll.
COMMISSION = Transition(
    "commission",
    "commissioning",
    (Status.COMMISSIONING, Status.TESTING),
    (Status.READY, Status.ALLOCATED, *INSTALLED),
    Status.FAILED_COMMISSIONING,
    (Status.NEW, Status.FAILED_COMMISSIONING),
)
DEPLOY = Transition(
    "deploy",
    "deployment",
    (Status.DEPLOYING,),
    (Status.DEPLOYED,),
    Status.FAILED_DEPLOYMENT,
    (Status.READY, Status.ALLOCATED),
)
RELEASE = Transition("release", "release", RELEASING, (Status.READY, Status.NEW))


class TransitionSteps:
    """Makes the steps that start a transition of one machine, and those that wait for it to end."""

    def __init__(
        self, machines: Machines, item: Item[Machine], waits: bool = True, comment: str | None = None
    ):
        self.machines, self.item, self.waits = machines, item, waits
        self._comment = comment or COMMENT
        self._timeouts = machines.service.declared.region.timeout
        self._failures: Counter[Transition] = Counter()
        self._last_change: Change | None = None  # of the transition that `follow` is to wait for
        self._kept_options: Obj = {}

    def keep_options(self) -> None:
        """Remember the present deployment's options for the next one.

        Otherwise a machine that ran from memory would have its disks overwritten.
        """
        machine = self.item.obj
        if machine["distro_series"]:  # a release leaves some of them set
            self._kept_options = {key: True for key in DEPLOY_OPTIONS if machine.get(key)}

    def change(self, transition: Transition, before: str | None, details: Obj | None = None) -> Change:
        """What the report says of the transition. If the wait ends badly, an Outcome corrects the status."""
        after = transition.ends[0] if self.waits else transition.busy[0]
        new = {"status": after.label, **(details or {})}
        old, midway = {"status": before}, {"status": [status.label for status in transition.restarts]}
        self._last_change = Change(self.item.path, "machine", transition.op, old, new, midway=midway)
        return self._last_change

    def commission(self) -> Bundle:
        if not power_type_of(self.item):
            raise InfraError("cannot be commissioned without a `power_type`; `manual` is one")
        change = self.commissioning(self.item.obj["status_name"])
        return self._step(COMMISSION, change, commission_options(self.item.spec))

    def commissioning(self, before: str | None) -> Change:
        check_scripts(self.machines.service, self.item.spec)
        return self.change(COMMISSION, before, chosen_scripts(self.item.spec))

    def deployment(self) -> Obj:
        """The options of a deployment, as the report shows them."""
        spec = self.item.spec
        check_system(self.machines.service, spec.distro_series, spec.hwe_kernel)
        given = self._kept_options | {key: getattr(spec, key) for key in DEPLOYED_WITH if spec.has(key)}
        given["user_data"] = spec.user_data and Secret(spec.user_data)
        if spec.salt_minion:
            version_range(spec.salt_minion, self.machines.service.salt_version)  # it may refuse the version
            given["salt_minion"] = f"of {', '.join(spec.salt_minion.master)}, with a new key"
        return {key: value for key, value in given.items() if value}

    def deploy(self) -> Bundle:
        if not self.item.spec.has("interfaces"):  # with them, this run may yet finish the rebuild
            check_not_half_rebuilt(self.item.obj)
        shown = self.deployment()
        form = {key: shown[key] for key in shown if key not in ("revision", "user_data", "salt_minion")}
        return self._step(DEPLOY, self.change(DEPLOY, self.item.obj["status_name"], shown), form)

    def release(self, may_erase: bool = True) -> Bundle:
        erasure = self.item.spec.erasure if may_erase else {}
        return self._step(RELEASE, self.change(RELEASE, self.item.obj["status_name"], erasure), erasure)

    def follow(self, transition: Transition, then: Then = list, forecast: Iterable[Change] = ()) -> Step:
        """A step that waits for the transition and goes on with `then`. A preview shows `forecast`."""
        change, self._last_change = self._last_change, None
        return Step(self.item.path, list(forecast), then=lambda: self._wait(transition, then, change))

    def failed(self, transition: Transition, then: Then) -> Events:
        """Make another attempt, or raise if none is left. A failed deployment is released first."""
        self._failures[transition] += 1
        tries, machine = self._failures[transition], self.item.obj
        attempts = self.item.spec.attempts or self._timeouts.attempts
        ending = f"its {transition.noun} ended in {condition(machine)}"
        cause = failed_script(self.machines.client, machine)
        if machine["status"] != transition.retried or tries >= attempts:
            attempt = f", at attempt {tries}" if tries > 1 else ""
            raise InfraError(ending + attempt + cause + where_to_look(machine))
        yield self.item.warning(f"{ending}, at attempt {tries} of {attempts}{cause}")
        self.keep_options()

        def deploy() -> Events:
            yield in_turn([self.deploy(), self.follow(transition, then)])

        if transition is COMMISSION:
            yield in_turn([self.commission(), self.follow(transition, then)])
        else:
            release = Bundle([self.release(may_erase=False)], is_repair=True)
            yield in_turn([release, self.follow(RELEASE, deploy)])

    def _wait(self, transition: Transition, then: Then, change: Change | None) -> Events:
        item = self.item
        wait = Wait(
            f"the {transition.noun} of {item.name}",
            self.machines.reader.poll,
            item.obj["system_id"],
            done=lambda machine: machine is None or machine["status"] not in transition.busy,
            status=_latest,
            timeout=self._timeouts.deployed if transition is DEPLOY else self._timeouts.ready,
            counted=BY_STATUS,
            timeout_name=f"region:timeout:{'deployed' if transition is DEPLOY else 'ready'}",
            afterwards="MAAS carries on with it",
        )
        try:
            yield wait
        except InfraError:
            yield from _corrected(change, transition, wait.seen)
            raise
        yield from _corrected(change, transition, wait.seen)
        if wait.seen is None:
            raise InfraError(f"the machine was deleted during its {transition.noun}")
        item.live = wait.seen
        if item.obj["status"] in transition.ends:
            yield from then()
        else:
            yield from self.failed(transition, then)

    def _step(self, transition: Transition, change: Change, form: Obj) -> Bundle:
        item, planned_on = self.item, self.item.obj

        def write() -> None:
            # Much time may have passed since the plan, as when an image import came first.
            if not self._is_still_to_do(transition, planned_on):
                raise InfraError(f"it became {item.obj['status_name']} meanwhile", Failure.STALE)
            whole = form | {"comment": self._comment}
            if left := self.machines.reader.has_left_group(item.obj):
                raise InfraError(f"its {transition.noun} was called off, because {left}")
            if transition is DEPLOY:
                check_not_half_rebuilt(item.obj)
                self._send_deployment(whole)
            else:
                reply = self.machines.client.post(self.machines.url_of(item.obj), whole, op=transition.op)
                item.live = kept_machine(reply)

        after = [] if transition is RELEASE else self.machines.boots_after
        needs = [OutOfService.of(planned_on)] if transition is RELEASE else []
        step = Step(item.path, [change], write, needs=needs, after=after)
        return until_done(step, lambda: not self._is_still_to_do(transition, planned_on))

    def _send_deployment(self, form: Obj) -> None:
        """A minion's key is made here, so that each request has a new one and no plan holds any."""
        item, user_data, keys = self.item, self.item.spec.user_data, None
        if minion := item.spec.salt_minion:
            keys, running = KeyPair.generate(), self.machines.service.salt_version
            user_data = with_minion(user_data, minion, item.obj["hostname"], keys, running)
        if user_data:
            form = form | {"user_data": b64encode(user_data.encode()).decode()}
        deploy_annotated(self.machines, item, form, annotations_for(self.machines, item), keys)

    def _is_still_to_do(self, transition: Transition, planned_on: Obj) -> bool:
        """Reads the machine again. Raises if it has been put on hold, or taken by another user."""
        self.machines.reader.reread(self.item)
        machine = self.item.obj
        owner = machine["owner"] != planned_on["owner"] and self.machines.reader.other_owner(machine)
        if obstacle := hold_on(machine) or (owner and f"{owner} has taken it"):
            raise InfraError(f"its {transition.noun} was called off, because {obstacle}")
        if transition is DEPLOY:
            return machine["status"] in (Status.READY, Status.ALLOCATED)
        if transition is RELEASE and planned_on["status"] == Status.DEPLOYING:
            return machine["status"] in RELEASABLE
        run = "current_commissioning_result_id"
        has_ended = machine["commissioning_status_name"] in ("Passed", "Failed")
        # One that could not start may read "Passed" too, but it leaves the machine owned.
        is_aborted = machine["owner"] and machine["status"] not in FAILED
        has_run = has_ended and machine[run] != planned_on[run] and not is_aborted
        return machine["status"] == planned_on["status"] and not has_run


def _latest(machine: Obj) -> str:
    """The machine's status, and its latest event if that says more."""
    return ": ".join(dict.fromkeys(filter(None, (machine["status_name"], machine["status_message"]))))


def _corrected(change: Change | None, transition: Transition, machine: Obj | None) -> Events:
    """The change was reported with the status that was hoped for. `machine` is what the wait saw last."""
    if change and not (machine and machine["status"] in transition.ends):
        new = (change.new or {}) | {"status": machine["status_name"] if machine else transition.busy[0].label}
        yield Outcome(change, Change(change.path, change.kind, change.action, change.old, new))
