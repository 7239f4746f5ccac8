"""botocore's descriptions of the AWS APIs, read once for the pillar's schema and for every session."""

from functools import cache
from typing import Any

from botocore.loaders import create_loader


@cache
def loader(data_path: str | None) -> Any:
    """`data_path` is AWS's setting of that name, for further folders to look in."""
    return create_loader(data_path)
