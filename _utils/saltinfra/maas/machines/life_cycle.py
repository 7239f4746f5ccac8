"""Takes a machine from the status that it has to the one that is declared, configuring it on the way."""

from saltinfra.core.bundles import changes_in, in_turn
from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Bundle, Change, Events, Failed, Obj, Step
from saltinfra.core.planning.item import Item
from saltinfra.maas.machines.configuration import Configuration
from saltinfra.maas.machines.machines import Machines
from saltinfra.maas.machines.results import failed_script, where_to_look
from saltinfra.maas.machines.spec import Machine, Stage
from saltinfra.maas.machines.status import (
    BEING_REINSTALLED,
    FAILED,
    INSTALLED,
    RELEASABLE,
    RESCUE,
    Status,
    condition,
    hold_on,
    is_reinstalling,
    revision_of,
)
from saltinfra.maas.machines.steps import NO_PROVISION, as_drift
from saltinfra.maas.machines.transitions import COMMISSION, DEPLOY, RELEASE, Transition, TransitionSteps


class LifeCycle:
    """Plans steps that the caller must put `in_turn`. With a `stage`, it plans that alone, with no waits."""

    def __init__(
        self, machines: Machines, item: Item[Machine], stage: Stage | None = None, reinstalls: bool = False
    ) -> None:
        """Without `reinstalls`, a machine that is half way through a reinstall is left alone."""
        self._reinstalls = reinstalls
        self.machines, self.item, self.stage = machines, item, stage
        self.transitions = TransitionSteps(machines, item, waits=stage is None)
        self.configuration = Configuration(machines, item, stage)
        self.provisions = machines.service.declared.provision
        self.goal = item.spec.status if stage is None else None
        if stage == "deploy" and item.spec.status != "ready":
            self.goal = "deployed"

    def plan(self, follows_writes: bool = False) -> Events:
        """`follows_writes` says that steps for the machine's record or tags come before these."""
        if self.item.live is None:  # enlisting starts its commissioning
            return self.after(COMMISSION)
        machine = self.item.live
        status = machine["status"]
        if hold := hold_on(machine):
            return self._left_alone(hold)
        if self.goal == "ready" and self.item.spec.force and status in RELEASABLE:
            return self.start(RELEASE, self.transitions.release())
        if is_reinstalling(machine) and not self._reinstalls:
            return self._left_alone(BEING_REINSTALLED)
        if status == Status.DEPLOYED or status in RESCUE or status == Status.BROKEN:
            return self._left_alone(f"it is {condition(machine)}")
        if status in RELEASE.busy and self.goal:
            return self._resumed(RELEASE)
        if owner := self.machines.reader.other_owner(machine):
            return self._left_alone(f"it is {machine['status_name']} and belongs to {owner}")
        if status == Status.READY or (status == Status.ALLOCATED and self.goal == "deployed"):
            return self._from_ready(follows_writes)
        if status == Status.NEW and self._may_commission():
            return self.start(COMMISSION, self.transitions.commission())
        if status in COMMISSION.busy and not machine["distro_series"] and self._may_commission():
            return self._resumed(COMMISSION)
        if status == Status.DEPLOYING and self.goal == "deployed":
            return self._resumed(DEPLOY)
        return self._left_alone(f"it is {condition(machine)}", fails=status in FAILED and not self.stage)

    def start(self, transition: Transition, step: Bundle) -> Events:
        """`step`, which starts the transition, and all that follows. Without `provision`, only drift."""
        if not self.provisions:
            yield from as_drift([step], NO_PROVISION)
            yield from self._differences(NO_PROVISION)
        else:
            yield step
            yield from self.after(transition)

    def after(self, transition: Transition) -> Events:
        """A step that waits for the transition, and then plans the rest from the status that it left."""
        if self.stage:
            return
        if transition is DEPLOY:
            yield self.transitions.follow(transition)
            return
        forecast = self.configuration.forecast(is_commissioned=transition is RELEASE)
        if self.goal == "deployed":
            new = {"status": Status.DEPLOYED.label, **self.transitions.deployment()}
            forecast.append(Change(self.item.path, "machine", DEPLOY.op, {"status": Status.READY.label}, new))
        yield self.transitions.follow(transition, lambda: [in_turn(self.plan())], forecast)

    def _may_commission(self) -> bool:
        """A machine that an earlier run enlisted, and so owns, is commissioned even without a `status`."""
        spec = self.item.spec
        was_enlisted_by_us = self.item.obj["owner"] and not spec.existing
        return self.stage in (None, "enlist") and bool(spec.status or was_enlisted_by_us)

    def _from_ready(self, follows_writes: bool) -> Events:
        yield from self.configuration.plan(follows_writes)
        if self.goal == "deployed" and self.provisions:
            yield from self._deployment_stage() if self.stage else [self.transitions.deploy()]
            yield from self.after(DEPLOY)
        elif self.goal == "deployed":
            yield from as_drift([self.transitions.deploy()], NO_PROVISION)

    def _deployment_stage(self) -> Events:
        """Deploys only a configured machine, since an earlier stage may have failed.

        A preview cannot tell, because the earlier stages write nothing in it.
        """
        step, path = self.transitions.deploy(), self.item.path
        try:
            parts = Configuration(self.machines, self.item, None).differing()
        except InfraError as error:
            message = f"not deployed, because it cannot be configured: {error}"
            raise InfraError(message, error.failure, fatal=error.fatal) from None
        if not parts:
            yield step
            return
        reason = f"it does not have its {' and '.join(parts)} yet"
        failed = Failed(path, InfraError(f"not deployed, because {reason}"))
        yield self.item.warning(f"{reason}; it is deployed only after the stages that configure it")
        yield Step(path, changes_in([step]), then=lambda: iter([failed]))

    def _resumed(self, transition: Transition) -> Events:
        """For a transition that was under way when this run began."""
        reason = f"it is {self.item.obj['status_name']}"
        if self.stage or not self.provisions:
            yield from self._left_alone(reason)
            return
        if transition is DEPLOY:
            yield from self._differences(reason)
        yield self.item.warning(f"its {transition.noun} began before this run, which waits for it")
        yield from self.after(transition)

    def _left_alone(self, reason: str, fails: bool = False) -> Events:
        """Reports how the machine differs. With `fails`, a status other than the declared one is an error."""
        machine, path = self.item.obj, self.item.path
        if self.goal and machine["status"] not in (INSTALLED if self.goal == "deployed" else {Status.READY}):
            if fails and self.provisions:
                cause = failed_script(self.machines.client, machine) + where_to_look(machine)
                yield Failed(path, InfraError(f"{reason}, from before this run{_cure(machine)}{cause}"))
            else:
                is_kept = self.goal == "ready" and machine["status"] in RELEASABLE and not hold_on(machine)
                comment = f"keeps its status, because {reason}" + "; `force: true` releases it" * is_kept
                old, new = {"status": machine["status_name"]}, {"status": self.goal.capitalize()}
                yield self.item.drift(comment, old, new)
        yield from self._differences(reason)

    def _differences(self, reason: str) -> Events:
        yield from self.configuration.drift(reason)
        yield from self.system_drift(reason)

    def system_drift(self, reason: str) -> Events:
        """Notes on how the installed system differs from the declared one."""
        machine, spec = self.item.obj, self.item.spec
        if machine["status"] not in INSTALLED or self.stage not in (None, "deploy"):
            return
        if held := outdated(machine, spec):
            new = {key: getattr(spec, key) for key in held}
            why = "" if reason == "it is Deployed" else f", but {reason}"
            yield self.item.drift(f"needs reinstalling with `infra.reinstall`{why}", held, new)
        if spec.revision and not revision_of(machine):
            comment = "its revision is unknown, because none was recorded when it was deployed"
            yield self.item.drift(comment, {"revision": None}, {"revision": spec.revision})


def outdated(machine: Obj, spec: Machine) -> Obj:
    """The installed system's values, where those are known to differ from the declared ones."""
    series = machine["distro_series"]
    spellings = {
        "distro_series": (series, f"{machine['osystem']}/{series}"),
        "hwe_kernel": (machine["hwe_kernel"],),
        "enable_hw_sync": (machine["enable_hw_sync"],),
    }
    if machine["physicalblockdevice_set"]:  # without disks, it runs from memory whatever was asked for
        spellings["ephemeral_deploy"] = (machine["ephemeral_deploy"],)
    if revision := revision_of(machine):
        spellings["revision"] = (revision,)
    return {
        key: held[0]
        for key, held in spellings.items()
        if spec.has(key) and getattr(spec, key) not in (None, *held)
    }


def _cure(machine: Obj) -> str:
    """What the operator can do about a failed machine, to append to the message."""
    if machine["status"] == Status.FAILED_TESTING:
        return "; `maasng.action_machine NAME override_failed_testing` accepts it as it is"
    if machine["status"] == Status.FAILED_COMMISSIONING:
        return "; `maasng.commission_machine` tries again"
    release = "; after `maasng.release_machine NAME failed_only=True` the next run goes on"
    return release if machine["status"] in RELEASABLE else ""
