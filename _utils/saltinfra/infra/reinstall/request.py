"""The arguments of `infra.reinstall`."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from saltinfra.core.call import Call
from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Obj


def _not_a_flag(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


Count = Annotated[int, BeforeValidator(_not_a_flag)]
Duration = Annotated[float, Field(ge=0, le=24 * 3600), BeforeValidator(_not_a_flag)]


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True)

    group: Annotated[str, Field(min_length=1)] | None = None
    machines: list[str] = []
    again: Annotated[str, Field(min_length=1, max_length=100)] | None = None
    region: str = "maas"
    max_unavailable: Annotated[Count, Field(ge=1)] = 1
    min_healthy: Annotated[Count, Field(ge=0)] | None = None
    grace: Duration = 30
    pause: Duration = 0
    steady: Duration | None = None
    timeout: Annotated[Duration, Field(gt=0)] | None = None

    @classmethod
    def of(cls, given: Obj, saved: Obj | None = None) -> "Request":
        """An argument that is None was not given. Beside a saved plan's, one must not differ from it."""
        given = {key: value for key, value in given.items() if value is not None}
        if "machines" in given:
            if not str(given["machines"]).strip(" ,[]"):
                raise InfraError("`machines` is empty; name the machines to reinstall")
            given["machines"] = Call.names("machines", given["machines"])
        if isinstance(given.get("again"), bool):
            raise InfraError("`again` takes a label that is new to these machines, as in `again=ticket-42`")
        request = cls._read((saved or {}) | given)
        for key, held in cls._read(saved) if saved else ():
            if getattr(request, key) != held:
                raise InfraError(f"`{key}` differs from the saved plan's, {held}; leave it out")
        if bool(request.group) == bool(request.machines):
            raise InfraError("give either `group` or `machines`, as in `infra.reinstall group=web test=True`")
        if request.again and request.group:
            raise InfraError("`again` wipes machines that are up to date, so name them in `machines`")
        return request

    @classmethod
    def _read(cls, values: Obj) -> "Request":
        try:
            return cls.model_validate(values)
        except ValidationError as invalid:
            error = invalid.errors()[0]
            raise InfraError(f"`{error['loc'][0]}`: {error['msg'].removeprefix('Value error, ')}") from None
