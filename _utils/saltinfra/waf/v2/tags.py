"""The tags of a set, a rule group or a web ACL, which have calls of their own."""

from typing import Any

from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Obj
from saltinfra.core.planning.item import Difference, Item
from saltinfra.core.planning.kind import Kind, Part
from saltinfra.waf.client import AwsClient
from saltinfra.waf.v2.schema import AWS_TAG_PREFIX, MOST_TAGS
from saltinfra.waf.v2.session import WafV2Session

SUITE_PREFIX = "salt-"


class Tags(Part[WafV2Session]):
    """They are read only where the entry declares them. A new object gets them when it is created."""

    noun = "tags"
    owner: Kind[Any, Any]

    def observe(self, obj: Obj) -> Obj:
        return {
            "tags": self.service.cached(
                ("tags", obj["ARN"]), lambda: read_tags(self.service.client, obj["ARN"])
            )
        }

    def desired(self, item: Item[Any]) -> Obj:
        return {"tags": item.spec.tags} if item.live and item.spec.has("tags") else {}

    def same(self, key: str, held: Any, wanted: Any) -> bool:
        return wanted.items() <= held.items() and not unwanted(held, wanted)

    def check(self, item: Item[Any], change: Difference) -> None:
        held, wanted = change.old["tags"], change.values["tags"]
        if (count := len(held | wanted) - len(unwanted(held, wanted))) > MOST_TAGS:
            raise InfraError(
                f"would have {count} tags with its `{SUITE_PREFIX}` ones, and AWS allows {MOST_TAGS}"
            )


def unwanted(held: Obj, wanted: Obj) -> list[str]:
    """The keys to remove. The suite's own tags are kept."""
    return [key for key in held if key not in wanted and not key.startswith(SUITE_PREFIX)]


def tag_list(tags: Obj) -> list[Obj]:
    return [{"Key": key, "Value": value} for key, value in tags.items()]


def read_tags(client: AwsClient, arn: str) -> dict[str, str]:
    tags = client.pages("ListTagsForResource", "TagInfoForResource.TagList", ResourceARN=arn)
    return {tag["Key"]: tag["Value"] for tag in tags if not tag["Key"].startswith(AWS_TAG_PREFIX)}
