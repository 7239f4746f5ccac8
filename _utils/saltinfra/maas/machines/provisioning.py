"""Commissioning, deploying, releasing and redeploying one machine, on request."""

from collections.abc import Callable, Collection
from typing import Any

from saltinfra.core.bundles import guarded, in_turn
from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.plan import Bundle, Events, Resource
from saltinfra.core.planning.item import Item
from saltinfra.maas.machines.configuration import Configuration
from saltinfra.maas.machines.life_cycle import LifeCycle
from saltinfra.maas.machines.lookup import is_called
from saltinfra.maas.machines.machines import Machines
from saltinfra.maas.machines.spec import Lowered, Machine, Series, UserData, doubt_about, hostname_in
from saltinfra.maas.machines.stages import only_machines
from saltinfra.maas.machines.status import FAILED, INSTALLED, RELEASABLE, Status, condition, hold_on
from saltinfra.maas.machines.steps import NO_PROVISION, as_drift
from saltinfra.maas.machines.transitions import COMMISSION, DEPLOY, RELEASE, Transition, TransitionSteps
from saltinfra.maas.session import MaasSession


def one_machine(maas: MaasSession, name: str, **keys: Any) -> tuple[Machines, Item[Machine]]:
    """The machine's item: its pillar entry if it has one, overridden by the `keys` that are not None."""
    kind = only_machines(maas, [name], **{key: value for key, value in keys.items() if value is not None})
    (item,) = kind.collection.items
    if item.error or item.live is None:
        raise item.error or InfraError(f"there is no machine `{name}`", Failure.MISSING)
    if "." in name and name not in maas.kind(Machines).collection.declared and not is_called(item.live, name):
        raise InfraError(f"there is no machine `{name}`, only `{item.live['fqdn']}`", Failure.MISSING)
    kind.identities.check_macs(item)
    if item.spec.user_data:
        maas.secrets.add(item.spec.user_data)
    return kind, item


def reported(item: Item[Machine], plan: Events) -> Events:
    """The steps of `plan` in turn, reported under the machine. If planning fails, none of them."""
    yield Resource(item.path, "machine")
    yield in_turn(guarded(item.path, plan))


def _require(item: Item[Machine], statuses: Collection[Status], verb: str) -> None:
    """Raises unless the machine has one of the statuses, and is not on hold."""
    if hold := hold_on(item.obj):
        raise InfraError(f"cannot be {verb}, because {hold}")
    if item.obj["status"] not in statuses:
        raise InfraError(f"cannot be {verb}, because it is {condition(item.obj)}")


def _require_ours(kind: Machines, item: Item[Machine], verb: str, cure: str = "") -> None:
    if owner := kind.reader.other_owner(item.obj):
        raise InfraError(f"cannot be {verb}, because it belongs to {owner}{cure}")


def _user_data_warning(item: Item[Machine], argument: str | None) -> Events:
    if doubt := doubt_about(argument):
        yield item.warning(f"`user_data` {doubt}")


def _start_and_wait(steps: TransitionSteps, transition: Transition, start: Callable[[], Bundle]) -> Events:
    """Starts the transition, unless it is under way already, and waits for it if the caller wants that."""
    if steps.item.obj["status"] not in transition.busy:
        if not steps.machines.service.declared.provision:
            yield from as_drift([start()], NO_PROVISION)
            return
        yield start()
    if steps.waits:
        yield steps.follow(transition)


def commission(maas: MaasSession, name: str, wait: bool = True, comment: str | None = None) -> Events:
    kind, item = one_machine(maas, name)

    def plan() -> Events:
        statuses = {Status.NEW, Status.READY, Status.FAILED_COMMISSIONING, *COMMISSION.busy}
        _require(item, statuses, "commissioned")
        _require_ours(kind, item, "commissioned")
        if item.obj["status"] == Status.READY:
            loss = "commissioning resets its storage and interfaces; the next run gives it the pillar's again"
            yield item.warning(loss)
        steps = TransitionSteps(kind, item, wait, comment)
        yield from _start_and_wait(steps, COMMISSION, steps.commission)

    return reported(item, plan())


def deploy(
    maas: MaasSession,
    name: str,
    distro_series: Series | None = None,
    hwe_kernel: Lowered | None = None,
    user_data: UserData = None,
    wait: bool = True,
    comment: str | None = None,
) -> Events:
    kind, item = one_machine(
        maas, name, distro_series=distro_series, hwe_kernel=hwe_kernel, user_data=user_data
    )

    def plan() -> Events:
        if item.obj["status"] != Status.DEPLOYED:
            _require(item, {Status.READY, Status.ALLOCATED, Status.DEPLOYING}, "deployed")
            _require_ours(kind, item, "deployed")
            yield from _user_data_warning(item, user_data)
            yield from Configuration(kind, item, None).drift("`deploy_machine` deploys it as it is")
            steps = TransitionSteps(kind, item, wait, comment)
            yield from _start_and_wait(steps, DEPLOY, steps.deploy)
        yield from LifeCycle(kind, item).system_drift(f"it is {item.obj['status_name']}")

    return reported(item, plan())


def release(
    maas: MaasSession,
    name: str,
    erase: bool | None = None,
    secure_erase: bool | None = None,
    quick_erase: bool | None = None,
    force: bool = False,
    wait: bool = True,
    comment: str | None = None,
    failed_only: bool = False,
) -> Events:
    if erase is False:  # or the pillar's `secure_erase` and `quick_erase` would turn it on again
        secure_erase, quick_erase = bool(secure_erase), bool(quick_erase)
    kind, item = one_machine(maas, name, erase=erase, secure_erase=secure_erase, quick_erase=quick_erase)

    def plan() -> Events:
        if item.obj["status"] == Status.READY:
            return
        _require(item, RELEASABLE | {*RELEASE.busy}, "released")
        if failed_only:
            _require(item, FAILED | {*RELEASE.busy}, "released with `failed_only`")
        if not force:
            _require_ours(kind, item, "released", "; `force=True` releases it all the same")
        steps = TransitionSteps(kind, item, wait, comment)
        yield from _start_and_wait(steps, RELEASE, steps.release)

    return reported(item, plan())


def redeploy(
    maas: MaasSession,
    name: str,
    distro_series: Series | None = None,
    hwe_kernel: Lowered | None = None,
    user_data: UserData = None,
) -> Events:
    """Release it, give it the pillar's interfaces and storage, and deploy it: by default, the same series."""
    keys = {"distro_series": distro_series, "hwe_kernel": hwe_kernel, "user_data": user_data}
    kind, item = one_machine(maas, name, status="deployed", **keys)

    def plan() -> Events:
        machine = item.obj
        _require(item, INSTALLED | {Status.FAILED_DEPLOYMENT, Status.ALLOCATED, Status.READY}, "redeployed")
        _require_ours(kind, item, "redeployed")
        if machine["distro_series"] and not item.spec.distro_series:
            item.spec.distro_series = f"{machine['osystem']}/{machine['distro_series']}"
            item.spec.hwe_kernel = item.spec.hwe_kernel or machine["hwe_kernel"]
        yield from _user_data_warning(item, user_data)
        if machine["distro_series"] and not item.spec.has("user_data"):
            yield item.warning(_without_user_data(maas, item))
        life_cycle = LifeCycle(kind, item, reinstalls=True)
        life_cycle.transitions.keep_options()
        if machine["status"] == Status.READY:
            yield from life_cycle.plan()
        else:
            yield from life_cycle.start(RELEASE, life_cycle.transitions.release())

    return reported(item, plan())


def _without_user_data(maas: MaasSession, item: Item[Machine]) -> str:
    is_declared = item.spec.id or hostname_in(item.name) in map(
        hostname_in, maas.kind(Machines).identities.named
    )
    lack = "its pillar entry has none" if is_declared else "this minion's pillar has no entry for it"
    return (
        f"is deployed without `user_data`, because {lack} and MAAS does not reuse that of the last"
        " deployment; give `user_data`, or `user_data=''` if it needs none"
    )
