"""WAF Classic's kinds, the writer of each, and the order in which they are planned."""

from saltinfra.core.bundles import steps_in
from saltinfra.core.plan import Event, Events, Note, Step
from saltinfra.core.planning.read_ahead import read_ahead
from saltinfra.core.planning.tree import with_collections
from saltinfra.core.planning.writer import steps_for
from saltinfra.waf.classic.associations import Associations
from saltinfra.waf.classic.classic_kind import ClassicKind
from saltinfra.waf.classic.conditions import Conditions
from saltinfra.waf.classic.regex_sets import PatternSets
from saltinfra.waf.classic.rule_groups import RuleGroups
from saltinfra.waf.classic.rules import Rules
from saltinfra.waf.classic.session import ClassicSession
from saltinfra.waf.classic.tree import ClassicSettings, ClassicTree
from saltinfra.waf.classic.web_acls import WebAcls
from saltinfra.waf.classic.writers import ActivatedRuleWriter, AssociationWriter, ClassicWriter


class WafClassic(ClassicSession):
    kinds = (PatternSets, Conditions, Rules, RuleGroups, WebAcls)  # each refers only to those before it
    writers = {
        ClassicKind: ClassicWriter,
        RuleGroups: ActivatedRuleWriter,
        WebAcls: ActivatedRuleWriter,
        Associations: AssociationWriter,
    }
    settings_spec = ClassicSettings
    tree_spec = with_collections(ClassicTree, kinds)
    call_settings = ("wait", "wait_timeout")

    def plan(self) -> Events:
        self.outputs["change_tokens"] = self.tokens.used
        read_ahead(self)
        events: list[Event] = []
        # From the ACLs down, so that a deletion knows which objects stop referring to what it deletes.
        for kind in (self.kind_called(each.noun) for each in reversed(self.kinds)):
            if isinstance(kind, PatternSets):
                kind.delete_abandoned()
            events[:0] = steps_for(kind)
        yield from events
        yield Step(self.root, then=self.tokens.at_the_end, after=[*steps_in(events)])


def wait_for_change(service: ClassicSession, tokens: list[str] | str) -> Events:
    typed = tokens.split(",") if isinstance(tokens, str) else tokens
    service.tokens.used += dict.fromkeys(token.strip() for token in typed if token.strip())
    if not service.tokens.used:
        yield Note("warnings", service.root, "`tokens` is empty, so there is nothing to wait for")
    service.outputs["change_tokens"] = service.tokens.used
    yield Step(service.root, then=service.tokens.wait)
