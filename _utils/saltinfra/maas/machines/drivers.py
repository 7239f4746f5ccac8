"""The power types that this MAAS has, as it describes them."""

from collections.abc import Iterator
from dataclasses import dataclass

from saltinfra.core.errors import InfraError
from saltinfra.core.messages import did_you_mean, some
from saltinfra.core.plan import Obj
from saltinfra.maas.machines.spec import IS_SECRET
from saltinfra.maas.session import MaasSession

Record = tuple[tuple[str, tuple[str, ...]], ...]  # pairs of a setting and its comparable value


def comparable(value: object) -> tuple[str, ...]:
    """A setting in a form that can be compared. MAAS holds an emptied list as `[""]`."""
    return tuple(
        sorted(str(part).strip() for part in (value if isinstance(value, list) else [value]) if part)
    )


@dataclass(frozen=True)
class Driver:
    name: str
    is_chassis: bool  # one address controls several machines, which share a power record
    fields: dict[str, Obj]

    @classmethod
    def named(cls, maas: MaasSession, name: str) -> "Driver":
        known = {
            driver["name"]: driver for driver in maas.read("rackcontrollers/", op="describe_power_types")
        }
        if name not in known:
            hint = did_you_mean(name, known) or f"; it has {', '.join(sorted(known))}"
            raise InfraError(f"MAAS has no `power_type` called `{name}`{hint}")
        return cls(name, known[name]["chassis"], {field["name"]: field for field in known[name]["fields"]})

    @property
    def shared_secrets(self) -> list[str]:
        """The secret settings that all machines of a power record have in common."""
        return [key for key, field in self.fields.items() if field["scope"] == "bmc" and self._is_secret(key)]

    def record(self, settings: Obj) -> Record:
        """The settings that tell one power record from another. MAAS does not count secrets among them."""
        return self._scoped(settings, "bmc")

    def slot(self, settings: Obj) -> Record:
        """The settings that tell the machines of one power record apart, such as the name of a VM."""
        return self._scoped(settings, "node")

    def problems(self, changed: Obj, after: Obj) -> Iterator[str]:
        """What MAAS would refuse in the `changed` settings. `after` has all of them, as they would be."""
        for key, value in changed.items():
            if key not in self.fields:
                hint = did_you_mean(key, self.fields) or f"; it has {', '.join(self.fields)}"
                yield f"the power type {self.name} has no setting `{key}`{hint}"
            elif choices := [str(choice) for choice, _ in self.fields[key]["choices"]]:
                known = some(filter(None, choices), 20)
                for wrong in (part for part in comparable(value) if part not in choices):
                    yield f"`power_parameters:{key}` cannot be `{wrong}`; it takes {known}"
        required = (key for key, field in self.fields.items() if field["required"])
        if lacking := [f"`{key}`" for key in required if not self._value(after, key)]:
            yield f"the power type {self.name} needs {some(lacking)} in `power_parameters`"

    def _scoped(self, settings: Obj, scope: str) -> Record:
        keys = (key for key, field in self.fields.items() if field["scope"] == scope)
        return tuple((key, self._value(settings, key)) for key in keys if not self._is_secret(key))

    def _value(self, settings: Obj, key: str) -> tuple[str, ...]:
        return comparable(settings.get(key, self.fields[key]["default"]))

    def _is_secret(self, key: str) -> bool:
        return bool(self.fields[key].get("secret") or IS_SECRET.search(key))
