"""What a deployment hands to cloud-init."""

from typing import Any

import yaml

HEADER = "#cloud-config"
LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def text_or_mapping(value: Any) -> str | None:
    if isinstance(value, dict):
        return f"{HEADER}\n{yaml.safe_dump(value, sort_keys=False)}" if value else ""
    if isinstance(value, bool | float | list):
        raise ValueError("should be text, or a mapping of cloud-config")
    return value if value is None else str(value)


def doubt_about(user_data: object) -> str | None:
    """Why cloud-init may ignore the user data, or None. It can hold secrets, so none of it is quoted."""
    if not isinstance(user_data, str) or user_data.partition("\n")[0].strip() != HEADER:
        return None
    try:
        document = yaml.compose(user_data, LOADER)
    except (yaml.YAMLError, UnicodeError) as error:
        mark = getattr(error, "problem_mark", None)
        fault = f"is not valid YAML at line {mark.line + 1}" if mark else "is not valid YAML"
    else:
        if document is None or isinstance(document, yaml.MappingNode):
            return None
        fault = "is not a YAML mapping"
    return (
        f"starts with `{HEADER}` but {fault}, so cloud-init will ignore it;"
        " a template starts with `## template: jinja`"
    )
