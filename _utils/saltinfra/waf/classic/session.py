"""One call's connection to WAF Classic, and what its kinds share while it is planned."""

from collections import defaultdict
from typing import Any

from saltinfra.core.once import computed_once
from saltinfra.core.planning.item import Item
from saltinfra.waf.classic.tokens import ChangeTokens
from saltinfra.waf.classic.tree import ClassicTree
from saltinfra.waf.session import WafSession


class ClassicSession(WafSession[ClassicTree]):
    @property
    def is_regional(self) -> bool:
        return self.declared.regional

    @property
    def api(self) -> str:
        return "waf-regional" if self.is_regional else "waf"

    @computed_once
    def tokens(self) -> ChangeTokens:
        return ChangeTokens(self)

    @computed_once
    def countries(self) -> set[str]:
        return set(self.client.model.shape_for("GeoMatchConstraintValue").enum)

    @computed_once
    def dropped_by(self) -> dict[str, dict[str, Item[Any]]]:
        """For an object's id, the objects whose steps so far stop referring to it, by their own ids."""
        return defaultdict(dict)
