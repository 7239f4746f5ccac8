"""Values that several of Classic's kinds take."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from saltinfra.core.spec import FIXED, UNORDERED, VERBATIM

RESERVED_METRIC = "All"


def _metric_name(value: str) -> str:
    if not re.fullmatch("[A-Za-z0-9]{1,128}", value):
        raise ValueError("should be 1 to 128 Latin letters and digits")
    if value == RESERVED_METRIC:
        raise ValueError("is a name that AWS keeps for itself")
    return value


def default_metric_name(name: str) -> str:
    letters = re.sub("[^A-Za-z0-9]", "", name) or "unnamed"
    return f"{letters}Requests" if letters == RESERVED_METRIC else letters


def one_line(value: str) -> str:
    if not re.fullmatch(".+", value):
        raise ValueError("should be one line of text; YAML's `|` and `>` add a line break, and `>-` does not")
    return value


MetricName = Annotated[Annotated[str, AfterValidator(_metric_name)] | None, FIXED]
RegexStrings = Annotated[
    list[Annotated[str, Field(max_length=512), AfterValidator(one_line)]], UNORDERED, VERBATIM
]
