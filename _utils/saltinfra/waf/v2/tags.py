"""Tags, which have calls of their own."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from saltinfra.core.plan import Change, Events, Obj, Path, Step
from saltinfra.waf.client import AwsClient
from saltinfra.waf.v2.model import squashed

AWS_PREFIX = "aws:"
SUITE_PREFIX = "salt-"
MOST_TAGS = 50
TAG_TEXT = re.compile(r"[\w\s.:/=+@-]*")


def own_tags(typed: Any, warn: Callable[[str, str], None]) -> Any:
    tags = _as_mapping(typed)
    if not isinstance(tags, dict):
        return tags
    own = {key: value for key, value in tags.items() if not str(key).startswith(AWS_PREFIX)}
    if len(own) < len(tags):
        warn("tags", f"keys that start with `{AWS_PREFIX}` are AWS's own, and are left alone")
    return own


def _as_mapping(tags: Any) -> Any:
    """AWS writes them as a list of `Key` and `Value`."""
    if not (isinstance(tags, list) and all(isinstance(tag, dict) for tag in tags)):
        return tags
    pairs = [{squashed(key): value for key, value in tag.items()} for tag in tags]
    if any(pair.keys() != {"key", "value"} for pair in pairs):
        return tags
    return {str(pair["key"]): pair["value"] for pair in pairs}


def tag_list(tags: Obj) -> list[Obj]:
    return [{"Key": key, "Value": value} for key, value in tags.items()]


def tag_problems(tags: dict[str, str]) -> Iterator[tuple[Path, str]]:
    if len(tags) > MOST_TAGS:
        yield ("tags",), f"has {len(tags)} tags, and AWS allows {MOST_TAGS}"
    for key, value in tags.items():
        if len(key) > 128 or len(value) > 256:
            yield ("tags", key), "is too long: a key has at most 128 characters, and a value 256"
        elif not TAG_TEXT.fullmatch(key + value):
            yield ("tags", key), "should have only letters, digits, spaces or any of _.:/=+-@"


def read_tags(client: AwsClient, arn: str) -> dict[str, str]:
    tags = client.pages("ListTagsForResource", "TagInfoForResource.TagList", ResourceARN=arn)
    return {tag["Key"]: tag["Value"] for tag in tags if not tag["Key"].startswith(AWS_PREFIX)}


def tag_steps(client: AwsClient, path: Path, noun: str, arn: str, wanted: dict[str, str]) -> Events:
    """Removals come first, to make room."""
    held = read_tags(client, arn)
    removed = [key for key in held if key not in wanted and not key.startswith(SUITE_PREFIX)]
    changed = {key: value for key, value in wanted.items() if held.get(key) != value}

    def change(action: str, keys: Any) -> Change:
        old, new = ({f"tags:{key}": tags.get(key) for key in keys} for tags in (held, wanted))
        return Change(path, noun, action, old, new)

    def again(action: str) -> Events:
        steps = tag_steps(client, path, noun, arn, wanted)
        return (step for step in steps if isinstance(step, Step) and step.changes[0].action == action)

    if removed:
        yield Step(
            path,
            [change("untag", removed)],
            write=lambda: client.call("UntagResource", ResourceARN=arn, TagKeys=removed),
            again=lambda: again("untag"),
            gives=[("untagged", arn)],
        )
    if changed:
        yield Step(
            path,
            [change("tag", changed)],
            write=lambda: client.call("TagResource", ResourceARN=arn, Tags=tag_list(changed)),
            again=lambda: again("tag"),
            after=[("untagged", arn)],
        )
