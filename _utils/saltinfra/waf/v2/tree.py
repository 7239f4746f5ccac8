"""What stands under the `wafv2` key, beside the collections that `service` registers."""

from collections.abc import Iterator

from saltinfra.core.plan import Obj, Path
from saltinfra.core.settings import Tree
from saltinfra.waf.associations import attached_twice, attachments
from saltinfra.waf.settings import AwsSettings, collection_keys
from saltinfra.waf.v2.schema import Scope, Warn, by_name, name_problems


class WafV2Settings(AwsSettings):
    scope: Scope = "REGIONAL"
    """With CLOUDFRONT, all calls go to us-east-1, whatever `region` says."""


class WafV2Tree(WafV2Settings, Tree):
    @classmethod
    def prepare(cls, raw: Obj, warn: Warn) -> Obj:
        named = {key: by_name(key, raw[key]) for key in collection_keys(cls) if key in raw}
        return super().prepare(raw | named, warn)

    def problems(self) -> Iterator[tuple[Path, str]]:
        yield from super().problems()
        cure = f"and this tree's `scope` is {self.scope}; a second scope takes a `profile`"
        collections = {key: getattr(self, key) for key in collection_keys(type(self))}
        for key, entries in collections.items():
            yield from name_problems(key, entries)
            for name, entry in entries.items():
                if entry.scope not in (None, self.scope):
                    yield (key, name, "scope"), f"is {entry.scope}, {cure}"
        yield from attached_twice(collections["web_acls"])
        for resource, name in attachments(collections["web_acls"]):
            if _scope_of(resource) != self.scope:
                path = ("web_acls", name, "associations", resource)
                yield path, f"takes a {_scope_of(resource)} ACL, {cure}"


def _scope_of(resource: str) -> str:
    return "CLOUDFRONT" if resource.split(":")[2].startswith(("cloudfront", "amplify")) else "REGIONAL"
