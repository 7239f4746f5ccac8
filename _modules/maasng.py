"""Canonical MAAS: the whole region, one object at a time, and actions on machines and images."""

from typing import Any

from saltinfra.boundary import legacy
from saltinfra.boundary.functions import Functions

_maas = Functions("maas", globals())


def plan(tree: dict[str, Any] | None = None, only: Any = None, **kwargs: Any) -> dict[str, Any]:
    """What `apply` would change, as data. `tree` is what stands under `maas`; by default the pillar's.

    CLI Example: salt-call maasng.plan only='maas:region:subnets:*'
    """
    return _maas.plan(tree, only, kwargs)


def apply(tree: dict[str, Any] | None = None, only: Any = None, **kwargs: Any) -> dict[str, Any]:
    """Bring the region to what the tree declares, and return what was done.

    CLI Example: salt-call maasng.apply
    """
    return _maas.apply(tree, only, kwargs)


def apply_one(kind: str, name: str, entry: dict[str, Any] | None = None, **kwargs: Any) -> dict[str, Any]:
    """Converge one resource, as the `KIND_present` and `KIND_absent` states do.

    CLI Example: salt-call maasng.apply_one vlan 30 '{fabric: datacentre, mtu: 9000}'
    """
    return _maas.apply_one(kind, name, (entry or {}) | kwargs)


def validate(tree: dict[str, Any] | None = None, **kwargs: Any) -> Any:
    """Check the tree without asking any server; without `tree`, the pillar's, and its address pool.

    CLI Example: salt-call maasng.validate
    """
    if tree is None:
        from saltinfra.boundary import address_pool

        return _maas.delegate(address_pool.validate_with_pool, kwargs)
    return _maas.validate(tree, kwargs)


def export(kind: Any = None, name: Any = None, **kwargs: Any) -> dict[str, Any]:
    """The region as a pillar tree. `kind` lists collections, and `name` globs.

    CLI Example: salt-call maasng.export kind=fabrics,subnets --out=yaml
    """
    return _maas.export(kind, name, kwargs)


def apply_address_pool(**kwargs: Any) -> Any:
    """Reserve, move and release addresses as the pool declares, and return what was done.

    CLI Example: salt-call maasng.apply_address_pool test=True
    """
    from saltinfra.maas.pool import sync

    return _maas.delegate(sync.apply_pool, kwargs)


def sync_address_pool(**kwargs: Any) -> Any:
    """As `apply_address_pool`, but returns True, or fails with every host that could not be synced.

    CLI Example: salt-call maasng.sync_address_pool
    """
    return _maas.delegate(legacy.addresses.sync_address_pool, kwargs)


def get_address_pool(**kwargs: Any) -> Any:
    """The addresses that the pool's hosts have now, by network and host.

    CLI Example: salt-call maasng.get_address_pool
    """
    from saltinfra.maas.pool import hosts

    return _maas.delegate(hosts.pool_addresses, kwargs)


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
    Where its interfaces or storage differ from the pillar, that is listed as drift.

    CLI Example: salt-call maasng.deploy_machine web01 distro_series=noble
    """
    from saltinfra.maas.machines import provisioning

    return _maas.act(provisioning.deploy, kwargs, with_tree=True, name=name)


def release_machine(name: str, **kwargs: Any) -> dict[str, Any]:
    """Release a machine, even a Deployed one, without draining it. Its system is lost.

    Takes `erase`, `secure_erase` and `quick_erase` (by default the pillar's), `force` for another user's
    machine, `wait` (true) and `comment`. `erase=False` turns off all of the pillar's erase options.
    `failed_only=True` refuses unless the machine's deployment, release or disk erasing has failed.

    CLI Example: salt-call maasng.release_machine web01 quick_erase=True
    """
    from saltinfra.maas.machines import provisioning

    return _maas.act(provisioning.release, kwargs, with_tree=True, name=name)


def redeploy_machine(name: str, **kwargs: Any) -> dict[str, Any]:
    """Release a machine, give it the pillar's interfaces and storage, and deploy it. Its system is lost.

    Takes `distro_series`, `hwe_kernel` and `user_data`: by default the pillar's, else the present series.
    The layout, series and kernel are checked first. A machine that ran from memory, or with hardware sync or
    crash dumps, does so again, unless its entry says otherwise.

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


def machine_log(
    name: str, type: str | None = None, script: str | None = None, lines: int = 50, **kwargs: Any
) -> Any:
    """The output of a machine's latest commissioning, testing and installation: each script's last lines.

    `type` picks one of the three, and `script` one script.

    CLI Example: salt-call maasng.machine_log web01 installation lines=200
    """
    from saltinfra.maas.machines import logs

    return _maas.query(logs.machine_log, kwargs, name=name, type=type, script=script, lines=lines)


def inventory(**kwargs: Any) -> Any:
    """Every machine's facts by hostname: status, zone, pool, tags, group, serial and addresses.

    CLI Example: salt-call maasng.inventory
    """
    from saltinfra.maas.machines import inventory as machines

    return _maas.query(machines.inventory, kwargs)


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


def list_interfaces(machine: str, **kwargs: Any) -> Any:
    """A machine's interfaces, as the server returns them.

    CLI Example: salt-call maasng.list_interfaces web01
    """
    from saltinfra.maas.interfaces import single

    return _maas.query(single.list_interfaces, kwargs, machine=machine)


def get_interface(name: str, machine: str, **kwargs: Any) -> Any:
    """One interface, as the server returns it.

    CLI Example: salt-call maasng.get_interface eth0 machine=web01
    """
    from saltinfra.maas.interfaces import single

    return _maas.query(single.get_interface, kwargs, name=name, machine=machine)


@_maas.takes_keys_of("interface")
def apply_interface(name: str, machine: str, **kwargs: Any) -> dict[str, Any]:
    """Create an interface, or change what differs. On a machine that is not Ready, that is only reported.

    CLI Example: salt-call maasng.apply_interface eth1 machine=web01 mtu=1400
    """
    from saltinfra.maas.interfaces import single

    return _maas.act(single.converge, kwargs, name=name, machine=machine)


@_maas.takes_keys_of("interface")
def create_interface(name: str, machine: str, **kwargs: Any) -> dict[str, Any]:
    """Create a bond, VLAN interface or bridge from the pillar's keys; it must not exist yet.

    CLI Example: salt-call maasng.create_interface bond0 machine=web01 type=bond parents=eth1,eth2
    """
    return apply_interface(name, machine, **kwargs | {"must_be_new": True})


@_maas.takes_keys_of("interface")
def update_interface(name: str, machine: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of an interface.

    CLI Example: salt-call maasng.update_interface eth0 machine=web01 tags=uplink
    """
    return apply_interface(name, machine, **kwargs | {"existing": True})


def delete_interface(name: str, machine: str, **kwargs: Any) -> dict[str, Any]:
    """Delete an interface, if it exists, and what sits on it.

    CLI Example: salt-call maasng.delete_interface bond0 machine=web01
    """
    return apply_interface(name, machine, **kwargs | {"absent": True})


def import_images(wait: bool = True, **kwargs: Any) -> dict[str, Any]:
    """Import the newest selected images. With `wait=False`, return once the import has started.

    CLI Example: salt-call maasng.import_images
    """
    from saltinfra.maas.images import actions

    return _maas.act(actions.import_images, kwargs, wait=wait)


def stop_image_import(wait: bool = True, **kwargs: Any) -> dict[str, Any]:
    """Stop the import of images, if one is running.

    CLI Example: salt-call maasng.stop_image_import
    """
    from saltinfra.maas.images import actions

    return _maas.act(actions.stop_import, kwargs, wait=wait)


def sync_racks(rack: str | None = None, wait: bool = True, **kwargs: Any) -> dict[str, Any]:
    """Have one rack, or all, copy the region's images. From MAAS 3.5 there is nothing to do.

    CLI Example: salt-call maasng.sync_racks
    """
    from saltinfra.maas.images import actions

    return _maas.act(actions.sync_racks, kwargs, rack=rack, wait=wait)


@_maas.takes_keys_of("fabric")
def apply_fabric(name: str, **kwargs: Any) -> Any:
    """Converge one fabric. A `fabric-N` that holds the subnets which the pillar gives it is renamed.

    CLI Example: salt-call maasng.apply_fabric datacentre
    """
    return _maas.delegate(legacy.network.apply_fabric, kwargs, name)


def list_settings(**kwargs: Any) -> Any:
    """The settings by name, without those that hold a secret.

    CLI Example: salt-call maasng.list_settings
    """
    from saltinfra.maas.region import settings

    return _maas.query(settings.list_settings, kwargs)


def get_setting(name: str, **kwargs: Any) -> Any:
    """One setting's value.

    CLI Example: salt-call maasng.get_setting upstream_dns
    """
    from saltinfra.maas.region import settings

    return _maas.query(settings.get_setting, kwargs, name=name)


def update_setting(name: str, value: Any, **kwargs: Any) -> dict[str, Any]:
    """Change one setting.

    CLI Example: salt-call maasng.update_setting upstream_dns 192.0.2.53
    """
    return _maas.update("setting", name, kwargs | {"value": value})


def get_default_domain(**kwargs: Any) -> dict[str, Any]:
    """The default domain, as the server returns it.

    CLI Example: salt-call maasng.get_default_domain
    """
    return _maas.get("default_domain", "", kwargs)


def update_default_domain(name: str, **kwargs: Any) -> dict[str, Any]:
    """Make this domain the default one, as `maas:region:domain` does.

    CLI Example: salt-call maasng.update_default_domain lab.example.org
    """
    return _maas.apply_one("default_domain", name, kwargs)


# The kinds' `list_`, `get_`, `create_`, `update_` and `delete_` functions come from `make reference`.
_maas.publish(with_regular=True)
