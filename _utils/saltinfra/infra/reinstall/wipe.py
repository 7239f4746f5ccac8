"""MAAS's share of one machine's reinstall. The ordinary life cycle plans everything after the release."""

from saltinfra.core.bundles import guarded, in_turn
from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.plan import Bundle, Change, Events, Obj, Resource, Step
from saltinfra.infra.reinstall.fleet import Candidate
from saltinfra.maas.groups.members import tagging
from saltinfra.maas.machines.images import check_system
from saltinfra.maas.machines.life_cycle import LifeCycle
from saltinfra.maas.machines.machines import Machines
from saltinfra.maas.machines.status import REINSTALLING_TAG, Status, condition, hold_on, is_reinstalling
from saltinfra.maas.machines.steps import until_done
from saltinfra.maas.machines.transitions import RELEASE

TAG_COMMENT = "A marker that infra.reinstall keeps on a machine while it works on it"
UNDER_WAY = (Status.READY, Status.ALLOCATED, Status.DEPLOYING)
FAILED_RELEASE = (Status.RELEASING_FAILED, Status.FAILED_DISK_ERASING)


def tag_creation(kind: Machines) -> Events:
    """The tag stays in MAAS afterwards, as another run may be about to use it."""

    def held() -> Obj | None:
        return next((tag for tag in kind.client.get("tags/") if tag["name"] == REINSTALLING_TAG), None)

    def send() -> None:
        try:
            kind.client.post("tags/", values)
        except InfraError as error:
            if error.status == 400:  # as when another run came first
                error.failure = Failure.STALE
            raise

    path, values = (*kind.collection.path[:-1], "tags", REINSTALLING_TAG), {"name": REINSTALLING_TAG}
    values["comment"] = TAG_COMMENT
    if not (tag := held()):
        yield Resource(path, "tag")
        yield until_done(
            Step(path, [Change(path, "tag", "create", None, values)], send), lambda: bool(held())
        )
    elif tag["definition"]:
        raise InfraError(f"the tag `{REINSTALLING_TAG}` has a definition, so MAAS would choose the machines")


def marking(kind: Machines, candidate: Candidate, machine: Obj, is_on: bool) -> Events:
    """Puts the tag on `machine`, or takes it off."""

    def check() -> None:
        for now in kind.reader.poll([machine["system_id"]]).values():
            if hold := hold_on(now):
                raise InfraError(f"its reinstall stops here, because {hold}")
            if now["status"] != Status.DEPLOYED:
                raise InfraError(f"its reinstall stops here, because it became {now['status_name']}")

    yield Resource(candidate.item.path, "machine")
    if is_reinstalling(machine) != is_on:
        yield tagging(kind, candidate.item.path, [machine], REINSTALLING_TAG, is_on, check)


def wiping(kind: Machines, candidate: Candidate) -> Events:
    """From wherever the machine is now until it is Deployed."""
    yield Resource(candidate.item.path, "machine")
    yield in_turn(guarded(candidate.item.path, _steps(kind, candidate)))


def _steps(kind: Machines, candidate: Candidate) -> Events:
    life_cycle, machine = LifeCycle(kind, candidate.item, reinstalls=True), candidate.item.obj
    transitions, status = life_cycle.transitions, machine["status"]
    if candidate.wipes:
        _check_same_system(kind, candidate)
    if candidate.wipes or status in FAILED_RELEASE:
        yield from life_cycle.start(RELEASE, transitions.release())
    elif status == Status.FAILED_DEPLOYMENT:  # it holds nothing, and MAAS deploys it only after a release
        yield from life_cycle.start(RELEASE, Bundle([transitions.release(may_erase=False)], is_repair=True))
    elif status in RELEASE.busy:  # MAAS shows no filesystems meanwhile, so its storage is planned afterwards
        yield transitions.follow(RELEASE, lambda: [in_turn(life_cycle.plan())])
    elif status in UNDER_WAY:
        yield from life_cycle.plan()
    elif status != Status.DEPLOYED:
        raise InfraError(f"its reinstall cannot go on, because it is {condition(machine)}")


def _check_same_system(kind: Machines, candidate: Candidate) -> None:
    """A release makes MAAS forget how the machine was deployed, so a later run has only the pillar."""
    machine, spec, maas = candidate.item.obj, candidate.item.spec, kind.service
    if (
        machine["ephemeral_deploy"]
        and machine["physicalblockdevice_set"]
        and not spec.has("ephemeral_deploy")
    ):
        raise InfraError("runs from memory, and would be installed on its disks; declare `ephemeral_deploy`")
    if spec.distro_series:
        return
    key = "default_distro_series"
    default = maas.cached(key, lambda: maas.client.get("maas/", op="get_config", name=key))
    if machine["distro_series"] != default:
        raise InfraError(
            f"runs {machine['distro_series']}, and would get the region's default, {default};"
            " declare its `distro_series`"
        )
    check_system(maas, default, spec.hwe_kernel)
