"""What stands under the `waf_classic` key, beside the collections that `service` registers."""

from collections.abc import Iterator

from saltinfra.core.plan import Path
from saltinfra.core.settings import Tree
from saltinfra.core.values import Seconds
from saltinfra.waf.associations import attached_twice
from saltinfra.waf.classic.filters import inline_sets
from saltinfra.waf.settings import AwsSettings, collection_keys


class ClassicSettings(AwsSettings):
    regional: bool = False
    """Use the API of `region`, for load balancers and API Gateway, and not the global one for CloudFront."""
    wait: bool = True
    """Wait until every change token is INSYNC. When false, return the tokens at once."""
    wait_timeout: Seconds = 1200
    """Seconds to wait for changes to spread."""


class ClassicTree(ClassicSettings, Tree):
    def problems(self) -> Iterator[tuple[Path, str]]:
        yield from super().problems()
        collections = {key: getattr(self, key) for key in collection_keys(type(self))}
        sets = {
            name: ("regex_pattern_sets", set(it.regex_strings))
            for name, it in collections["regex_pattern_sets"].items()
        }
        for name, condition, strings in inline_sets(collections["conditions"]):
            where, first = sets.setdefault(name, (f"the condition `{condition}`", set(strings)))
            if first != set(strings):
                yield ("conditions", condition), f"the pattern set `{name}` has other patterns in {where}"
        yield from attached_twice(collections["web_acls"])
        for name, acl in collections["web_acls"].items():
            if acl.associations and not self.regional:
                yield ("web_acls", name, "associations"), "only a regional ACL has them; set `regional: true`"
