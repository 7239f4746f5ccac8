"""Which scripts a machine's commissioning and hardware tests run."""

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.http import segment
from saltinfra.core.messages import did_you_mean, some
from saltinfra.core.plan import Obj
from saltinfra.maas.machines.spec import Machine
from saltinfra.maas.session import MaasSession

# What MAAS takes for an empty list. Its own commissioning scripts always run, so one of them adds nothing.
NO_SCRIPTS = {"commissioning_scripts": "50-maas-01-commissioning", "testing_scripts": "none"}


def chosen_scripts(spec: Machine) -> dict[str, list[str]]:
    return {key: getattr(spec, key) for key in NO_SCRIPTS if spec.has(key)}


def scripts_form(spec: Machine) -> Obj:
    """With commas, because MAAS reads only the last of several values."""
    return {key: ",".join(names) or NO_SCRIPTS[key] for key, names in chosen_scripts(spec).items()}


def check_scripts(maas: MaasSession, spec: Machine) -> None:
    """Raises for a word that is no script's name or tag. The scripts that this run uploads count."""
    for key, words in chosen_scripts(spec).items():
        known = _names_and_tags(maas, key) if words else set()
        for word in (word for word in words if word not in known):
            message = f"`{key}` has `{word}`, which is no such script's name or tag in MAAS"
            raise InfraError(message + did_you_mean(word, known), Failure.MISSING)
    if spec.testing_scripts:
        _check_no_hidden_wipe(maas, spec.testing_scripts)


def _check_no_hidden_wipe(maas: MaasSession, words: list[str]) -> None:
    """A test that overwrites the disks must be named. MAAS's own have the harmless-looking tag `storage`."""
    unnamed = [s for s in _scripts(maas, "testing_scripts") if s["destructive"] and s["name"] not in words]
    for word in words:
        if names := sorted(script["name"] for script in unnamed if word in script["tags"]):
            raise InfraError(
                f"`testing_scripts` has the tag `{word}`, which includes tests that overwrite the disks:"
                f" {some(names)}. List the tests that you want by name"
            )


def exported_scripts(maas: MaasSession, machine: Obj) -> dict[str, list[str]]:
    """The scripts that the machine last ran, where those are not the ones that MAAS runs by default."""
    keys = {}
    # A script for particular hardware runs where that is found, whichever are chosen.
    custom = [s for s in _scripts(maas, "commissioning_scripts") if not (s["default"] or s["for_hardware"])]
    if custom:
        ran = _last_run(maas, machine, "commissioning") & {script["name"] for script in custom}
        if ran != {script["name"] for script in custom if "noauto" not in script["tags"]}:
            keys["commissioning_scripts"] = sorted(ran)
    # A disk wipe that someone once ran must not come with every commissioning. A deleted test cannot run.
    harmless = [script for script in _scripts(maas, "testing_scripts") if not script["destructive"]]
    ran = _last_run(maas, machine, "testing") & {script["name"] for script in harmless}
    if ran != {script["name"] for script in harmless if "commissioning" in script["tags"]}:
        keys["testing_scripts"] = sorted(ran)
    return keys


def _scripts(maas: MaasSession, key: str) -> list[Obj]:
    return maas.read("scripts/", type=key.removesuffix("_scripts"))


def _names_and_tags(maas: MaasSession, key: str) -> set[str]:
    tags = {script["name"]: script["tags"] for script in _scripts(maas, key)}
    declared = maas.entries_of("commissioning_script") if key == "commissioning_scripts" else {}
    for name, entry in declared.items():
        if entry.absent:
            tags.pop(name, None)
        elif entry.has("tags") or name not in tags:
            tags[name] = [*entry.tags, "node"]  # MAAS adds that one
    return {*tags, *(tag for each in tags.values() for tag in each)}


def _last_run(maas: MaasSession, machine: Obj, run: str) -> set[str]:
    if not machine[f"current_{run}_result_id"]:
        return set()
    results = maas.client.get(f"nodes/{segment(machine['system_id'])}/results/current-{run}/")["results"]
    return {result["name"] for result in results}
