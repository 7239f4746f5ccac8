"""MAAS machines. Those with the old formula's names, such as `list_machines`, are in its files."""

from typing import Any

from saltinfra.boundary.functions import Functions

__virtualname__ = "maasng"
_maas = Functions("maas", globals())


def __virtual__() -> str:
    return __virtualname__


def commission_machine(name: str, **kwargs: Any) -> dict[str, Any]:
    """Commission a machine that is New, Ready or Failed commissioning. It resets interfaces and storage.

    Takes `wait` (true) and `comment`.

    CLI Example: salt-call maasng.commission_machine web01
    """
    from saltinfra.maas.machines import provisioning

    return _maas.act(provisioning.commission, kwargs, with_tree=True, name=name)


def deploy_machine(name: str, **kwargs: Any) -> dict[str, Any]:
    """Deploy a Ready or Allocated machine as it is configured now.

    Takes `distro_series`, `hwe_kernel` and `user_data` (by default the pillar's), `wait` and `comment`.

    CLI Example: salt-call maasng.deploy_machine web01 distro_series=noble
    """
    from saltinfra.maas.machines import provisioning

    return _maas.act(provisioning.deploy, kwargs, with_tree=True, name=name)


def release_machine(name: str, **kwargs: Any) -> dict[str, Any]:
    """Release a machine. Its system is lost.

    Takes `erase`, `secure_erase` and `quick_erase` (by default the pillar's), `force` for another user's
    machine, `wait` (true) and `comment`.

    CLI Example: salt-call maasng.release_machine web01 quick_erase=True
    """
    from saltinfra.maas.machines import provisioning

    return _maas.act(provisioning.release, kwargs, with_tree=True, name=name)


def redeploy_machine(name: str, **kwargs: Any) -> dict[str, Any]:
    """Release a machine, give it the pillar's interfaces and storage, and deploy it. Its system is lost.

    Takes `distro_series`, `hwe_kernel` and `user_data`: by default the pillar's, else the present series.

    CLI Example: salt-call maasng.redeploy_machine web01
    """
    from saltinfra.maas.machines import provisioning

    return _maas.act(provisioning.redeploy, kwargs, with_tree=True, name=name)


def power_on_machine(name: str, comment: str | None = None, **kwargs: Any) -> dict[str, Any]:
    """Switch a machine on. It must have an owner; an Allocated one is refused, as MAAS would deploy it.

    CLI Example: salt-call maasng.power_on_machine web01
    """
    return _act("power_on", name, comment, kwargs)


def power_off_machine(name: str, comment: str | None = None, **kwargs: Any) -> dict[str, Any]:
    """Switch a machine off.

    CLI Example: salt-call maasng.power_off_machine web01
    """
    return _act("power_off", name, comment, kwargs)


def abort_machine(name: str, comment: str | None = None, **kwargs: Any) -> dict[str, Any]:
    """Stop a machine's commissioning, test, deployment or disk erasure.

    CLI Example: salt-call maasng.abort_machine web01
    """
    return _act("abort", name, comment, kwargs)


def lock_machine(name: str, comment: str | None = None, **kwargs: Any) -> dict[str, Any]:
    """Lock a deployed machine against every change.

    CLI Example: salt-call maasng.lock_machine web01
    """
    return _act("lock", name, comment, kwargs)


def unlock_machine(name: str, comment: str | None = None, **kwargs: Any) -> dict[str, Any]:
    """Unlock a machine.

    CLI Example: salt-call maasng.unlock_machine web01
    """
    return _act("unlock", name, comment, kwargs)


def rescue_machine(name: str, comment: str | None = None, **kwargs: Any) -> dict[str, Any]:
    """Boot a machine into rescue mode, and wait for it unless `wait` is false.

    CLI Example: salt-call maasng.rescue_machine web01
    """
    return _act("rescue_mode", name, comment, kwargs)


def unrescue_machine(name: str, comment: str | None = None, **kwargs: Any) -> dict[str, Any]:
    """Take a machine out of rescue mode, and wait for it unless `wait` is false.

    CLI Example: salt-call maasng.unrescue_machine web01
    """
    return _act("exit_rescue_mode", name, comment, kwargs)


def mark_machine_broken(name: str, comment: str | None = None, **kwargs: Any) -> dict[str, Any]:
    """Mark a Ready machine, or one of your own, as Broken. MAAS releases one that is deployed.

    CLI Example: salt-call maasng.mark_machine_broken web01 'Bad fan'
    """
    return _act("mark_broken", name, comment, kwargs)


def mark_machine_fixed(name: str, comment: str | None = None, **kwargs: Any) -> dict[str, Any]:
    """Mark a Broken machine as fixed.

    CLI Example: salt-call maasng.mark_machine_fixed web01
    """
    return _act("mark_fixed", name, comment, kwargs)


def machine_events(name: str, level: str = "INFO", limit: int = 20, **kwargs: Any) -> Any:
    """A machine's latest events of that level and above, newest first.

    CLI Example: salt-call maasng.machine_events web01 level=error
    """
    from saltinfra.maas.machines import actions

    return _maas.query(actions.events, kwargs, name=name, level=level, limit=limit)


def wait_for_machines(machines: Any = None, status: Any = "Ready", **kwargs: Any) -> dict[str, Any]:
    """Wait until each machine, by default each of the pillar's, has one of the statuses.

    A failed status ends a machine's wait at once. Takes `timeout`, `ignore` (names), and `attempts` (1),
    which commissions or deploys a failed machine of the pillar again.

    CLI Example: salt-call maasng.wait_for_machines web01 status=Ready,Deployed
    """
    from saltinfra.maas.machines import stages

    return _maas.act(stages.wait_for, kwargs, with_tree=True, machines=machines, status=status)


def apply_machine_stage(stage: str, machines: Any = None, **kwargs: Any) -> dict[str, Any]:
    """Do one stage for the pillar's machines, without waiting: enlist, interfaces, storage or deploy.

    CLI Example: salt-call maasng.apply_machine_stage storage machines=web01
    """
    from saltinfra.maas.machines import stages

    return _maas.act(stages.run_stage, kwargs, with_tree=True, stage=stage, machines=machines)


def _act(op: str, name: str, comment: str | None, kwargs: dict[str, Any]) -> dict[str, Any]:
    from saltinfra.maas.machines import actions

    return _maas.act(actions.act, kwargs, name=name, op=op, comment=comment)


_maas.publish()
