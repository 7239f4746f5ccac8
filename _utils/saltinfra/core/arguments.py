"""For the old formula's signatures. Salt's loader imports this, so it must import nothing heavy."""

from typing import Any


def given(**arguments: Any) -> dict[str, Any]:
    """The arguments that have a value. In the old formula, None and the empty text mean "unmanaged"."""
    return {key: value for key, value in arguments.items() if value not in (None, "")}
