import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Annotated, Any, Literal

from pydantic import Field

from saltinfra.core.bundles import goes_ahead
from saltinfra.core.errors import InfraError
from saltinfra.core.messages import UNKNOWN, some
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Note, Obj, Order, Path
from saltinfra.core.planning.compare import KEEP, difference, must_replace
from saltinfra.core.planning.item import Difference, Item
from saltinfra.core.spec import Wire, declared_twice
from saltinfra.core.values import Url
from saltinfra.octavia.gate.marks import is_probe
from saltinfra.octavia.l7_positions import arranged, moves
from saltinfra.octavia.l7_turns import HAPROXY_RANKS, Form, Rule
from saltinfra.octavia.l7rules import L7Rule, L7Rules
from saltinfra.octavia.octavia_kind import OctaviaEntry, OctaviaKind, Text, after_run
from saltinfra.octavia.pool_references import check_pool, joins_pool, leaves_pool
from saltinfra.octavia.providers import AMPHORA
from saltinfra.octavia.step_keys import disabled

TARGETS = {
    "REDIRECT_TO_POOL": "redirect_pool",
    "REDIRECT_TO_URL": "redirect_url",
    "REDIRECT_PREFIX": "redirect_prefix",
}
REDIRECTS = ("REDIRECT_TO_URL", "REDIRECT_PREFIX")
MOST_RULES = 50  # Octavia's limit
ROUTE_KEYS = ("action", "redirect_pool_id", "redirect_url", "redirect_prefix", "redirect_http_code")
STAND_IN = "salt-stand-in-"  # the start of a stand-in's name; a policy's id and a digest follow


def stands_in_for(obj: Obj) -> str | None:
    """The id of the policy of which this one is a passing copy."""
    found = re.fullmatch(rf"{STAND_IN}(.+)-[0-9a-f]{{6}}", obj["name"] or "")
    return found[1] if found else None


class L7Policy(OctaviaEntry):
    aliases = OctaviaEntry.aliases | {"redirect_pool_id": "redirect_pool"}

    description: Text = ""
    position: Annotated[int, Field(ge=1, lt=2**31)] | None = None
    """1 is the first. Gaps are closed, so 10, 20 and 30 give that order, after any policies without one.
    In a single `l7policy_present`, a position past the end only places a new policy."""
    action: Literal["REJECT", "REDIRECT_TO_POOL", "REDIRECT_TO_URL", "REDIRECT_PREFIX"] | None = None
    """By default it follows from the `redirect_` key."""
    redirect_pool: Annotated[str | None, Wire("redirect_pool_id")] = None
    """A pool of this load balancer, by name or id."""
    redirect_url: Url | None = None
    """Redirect to exactly this URL."""
    redirect_prefix: Url | None = None
    """Redirect to this scheme and host, and keep the request's path."""
    redirect_http_code: Literal[301, 302, 303, 307, 308] | None = None
    """For a URL or a prefix; by default 302."""
    rules: dict[str, L7Rule] = {}
    """A list, which is replaced whole: the old rules stay unless all the new ones were added. A mapping of
    labels to rules only adds, unless it is pruned."""

    @classmethod
    def prepare(cls, raw: Obj, warn: Callable[[str, str], None]) -> Obj:
        actions = [action for action, key in TARGETS.items() if raw.get(key)]
        implied: Obj = {"action": actions[0]} if actions else {}
        rules = raw.get("rules")
        if not isinstance(rules, list):
            return implied | raw
        labelled = {str(index): rule for index, rule in enumerate(rules) if rule}
        if rules and not labelled:
            raise ValueError("`rules` has only empty items; to empty it write `[]`, or leave the key out")
        return {"prune": True} | implied | raw | {"rules": labelled}

    def problems(self) -> Iterator[tuple[Path, str]]:
        for action, key in TARGETS.items():
            if getattr(self, key) and self.action != action:
                yield (key,), f"goes with the action {action}, and the action is {self.action}"
        if self.redirect_http_code and self.action not in (None, *REDIRECTS):
            yield ("redirect_http_code",), f"means nothing with the action {self.action}"
        if len(self.rules) > MOST_RULES:
            yield ("rules",), f"a policy can have at most {MOST_RULES} rules"
        yield from declared_twice("rules", self.rules, lambda rule: rule.content if rule.value else None)


class L7Policies(OctaviaKind[L7Policy]):
    """A listener's policies, which redirect or reject the requests that match their rules."""

    noun = "l7policy"
    title = "L7 policy"
    example = 'moved: {redirect_url: "https://example.com/", position: 1}'
    spec = L7Policy
    place = ("l7policies",)
    endpoint = "l7policies"
    parent_key = "listener_id"
    children = (L7Rules,)
    required = ("action",)
    pool_key = "redirect_pool"
    refers_to = {"redirect_pool": "pool"}
    moved_by_others = ("position",)
    since = {"redirect_prefix": 3, "redirect_http_code": 9}
    parent: Item[Any]  # the listener

    def listing(self) -> list[Obj]:
        """A gate's probe is the gate's own: it is not pruned, exported or counted in the positions."""
        return [obj for obj in self.with_probes() if not is_probe(obj)]

    def with_probes(self) -> list[Obj]:
        return super().listing()

    def before_planning(self) -> Iterable[Note]:
        """Deletions are listed first, and then each policy in the order that it is to have."""
        going = [item for item in self.collection.items if item.spec.absent or item.error]
        self.collection.items = list(dict.fromkeys(going + [it for it in self._wanted_order if it.selected]))
        return ()

    def is_builtin(self, obj: Obj) -> bool:
        return stands_in_for(obj) is not None

    def desired(self, item: Item[L7Policy]) -> Obj:
        values = super().desired(item)
        if "redirect_http_code" in values and after_run(item, "action") in REDIRECTS:
            values["redirect_http_code"] = values["redirect_http_code"] or 302
        if item not in self._moves:
            values.pop("position", None)
        return values

    def same(self, key: str, held: Any, wanted: Any) -> bool:
        return key != "position" and super().same(key, held, wanted)

    def needs_replacing(self, item: Item[L7Policy]) -> bool:
        """Octavia does not delete a pool that a policy uses, so a policy is replaced with its pool."""
        pool = self.held_pool(item.live) if item.live and item.spec.replace and not item.spec.absent else None
        return pool is not None and (pool.live is None or must_replace(self.pools, pool))

    def matches_too_much_midway(self, item: Item[L7Policy]) -> bool:
        """A policy matches nothing without rules, and the most with one. Other changes narrow it first."""
        rules = self.below(item, L7Rules)
        return bool(rules.in_force) != bool(rules.in_force_after_run)

    def refusals(self, item: Item[L7Policy], values: Obj) -> Iterator[str]:
        protocol = after_run(self.parent, "protocol")
        is_http = protocol in ("HTTP", "TERMINATED_HTTPS")
        if not item.live and (protocol == "PROMETHEUS" or (self.provider in AMPHORA and not is_http)):
            yield f"a {protocol} listener cannot have L7 policies"
        for key in "redirect_url", "redirect_prefix":
            if re.search(r"[\x00-\x20\x7f-\x9f]", values.get(key) or ""):
                yield f"`{key}` cannot hold a space or a control character; write a space as %20"

    def notes(self, item: Item[L7Policy], change: Difference) -> Iterator[Note]:
        if "position" in change.values or (change.action == "delete" and self.is_old(item)):
            places = self.wanted_positions.items()
            shifted = [each for each, at in places if each.live and each.live["position"] != at]
            if names := [f"`{each.name}`" for each in shifted if each not in self._moves]:
                yield item.warning(f"Octavia renumbers the positions of {some(names, 20)}")

    def midway(self, item: Item[L7Policy], change: Difference) -> dict[str, list[Any]]:
        """Octavia renumbers the policies whenever one comes, goes or moves."""
        return {"position": [UNKNOWN]} if "position" in change.old else {}

    def check(self, item: Item[L7Policy], change: Difference) -> None:
        super().check(item, change)
        check_pool(self, self.parent, change)
        if change.action != "delete":
            action = after_run(item, "action")
            target = TARGETS.get(action)
            held = self.observe(item.live) if item.live else {}
            if target and not (held | change.values).get(target):
                raise InfraError(f"the action {action} takes `{target}`")
            if item.spec.redirect_http_code and action not in REDIRECTS:
                raise InfraError(f"`redirect_http_code` means nothing with the action {action}")

    def order(self, item: Item[L7Policy], change: Difference) -> Iterator[Order]:
        yield from super().order(item, change)
        yield from joins_pool(self, change, diverts=True)
        yield Order(needs=[disabled(item.path), *self._prerequisites(item, change)])
        if item.live and (change.action == "delete" or {"action", "redirect_pool"} & change.values.keys()):
            yield Order(gives=leaves_pool(self, item.live))
        previous = self._moves.get(item) if change.action != "delete" else None
        if previous and (previous in self._moves or not self.is_old(previous)):
            yield Order(needs=[previous.path])
        if earlier := self._appended_after.get(item):
            yield Order(after=[earlier.path])

    def _prerequisites(self, item: Item[L7Policy], change: Difference) -> list[Hashable]:
        if change.action == "update" and item.spec.has("rules") and self.is_old(item):
            return self.below(item, L7Rules).narrowing  # or the new action applies to the old matches
        if change.action == "delete" and (pool := self.held_pool(item.obj)) and pool.live is None:
            return [goes_ahead(pool.path)]
        return []

    def body(self, item: Item[L7Policy], values: Obj) -> Obj:
        # The server clears the other targets itself, and resets the code when a URL comes without it.
        body = super().body(item, values)
        code = (item.live or {}).get("redirect_http_code")
        if code and (body.get("redirect_url") or body.get("redirect_prefix")):
            body.setdefault("redirect_http_code", code)
        if body.pop("position", None) and self.parent.live:
            self.service.forget()
            body["position"] = self._place(item)
        return body

    def export(self, globs: list[str] | None = None) -> Obj:
        for obj in filter(stands_in_for, self.collection.live):  # left out, it could open what it rejects
            self.service.warn(
                f"the L7 policy `{obj['name']}` is a stand-in, so its listener is half way through a change;"
                " finish that run, and export again"
            )
        entries = self.collection.as_entries(self._in_order(self.collection.live))
        for entry in entries.values():
            if "rules" in entry:
                entry["rules"] = list(entry["rules"].values())
            if entry.get("redirect_http_code") == 302:
                del entry["redirect_http_code"]
        return entries

    # What the writer has to know in order to change several policies under traffic.

    def form(self, rules: frozenset[Rule], action: str, position: int) -> Form | None:
        rank = HAPROXY_RANKS[action] if self.provider in (*AMPHORA, "haproxy") else 0
        return Form(rules, action, rank, position) if rules else None

    @computed_once
    def stand_ins(self) -> list[Item[L7Policy]]:
        """Those that a stopped run left."""
        items = [self.collection.with_id(obj["id"]) for obj in self.collection.live if stands_in_for(obj)]
        return [item for item in items if not self.collection.entry_for(item.obj)]

    @computed_once
    def has_changes(self) -> bool:
        """Whether a policy or a rule differs from the pillar. It is asked before they are planned."""

        def differs(kind: OctaviaKind[Any]) -> bool:
            held = kind.collection
            if held.entries is None:
                return False
            is_pruned = held.prunes and bool(held.undeclared)
            return is_pruned or any(difference(kind, item) is not KEEP for item in held.items)

        if self.collection.entries is None:
            return False
        if self.stand_ins or differs(self):
            return True
        return any(differs(self.below(item, L7Rules)) for item in self.collection.items)

    def owner_of(self, stand_in: Item[L7Policy]) -> Item[L7Policy] | None:
        id = stands_in_for(stand_in.obj)
        return self.collection.with_id(id) if id in self._by_id else None

    def dismisses(self, item: Item[L7Policy]) -> bool:
        """Whether the item is a stand-in, and this run covers the change that it was left for."""
        policies = self.collection
        if policies.entries is None or item not in self.stand_ins:
            return False
        is_partial = self.parent.declared.existing and policies.undeclared and not policies.prunes
        if is_partial or not all(each.selected for each in policies.paired):
            return False  # a policy that this run leaves out may be about to take over its requests
        owner = self.owner_of(item)
        return owner is None or owner.selected or policies.goes(owner)

    def pool_it_resumes(self, item: Item[L7Policy]) -> Item[Any] | None:
        """The pool that a disabled policy names already, and sends requests to once this run enables it."""
        if not item.live or item.live["admin_state_up"] or not after_run(item, "admin_state_up"):
            return None
        pool, wanted = self.held_pool(item.live), item.spec.redirect_pool
        is_kept = not wanted or pool in self.pools.collection.candidates(wanted)
        return pool if is_kept and after_run(item, "action") == "REDIRECT_TO_POOL" else None

    def loses_its_pool(self, item: Item[L7Policy]) -> bool:
        pool = self.held_pool((item.predecessor or item).live or {})
        return pool is not None and pool.live is None

    @property
    def default_pool_change(self) -> tuple[bool, list[Item[Any]]]:
        """Whether the listener's default pool changes in this run, and the pool that it gets, if any."""
        assert self.owner
        listener, held, pools = self.parent, self.above["default_pool_id"], self.pools.collection
        if listener.spec.has("default_pool"):
            wanted = listener.spec.default_pool
            if self.owner.same("default_pool", held, wanted):
                return False, []
            return True, [pools.find(wanted)] if wanted else []
        named = [it for it in pools.items if it.spec.listener] if pools.entries and not held else []
        joining = [it for it in named if listener in self.owner.collection.candidates(it.spec.listener)]
        return bool(joining), joining

    # Order. Each write renumbers the neighbours, so a policy's place is "just after that one".

    @computed_once
    def _held_order(self) -> list[Item[L7Policy]]:
        """The order that the policies would have after this run if it moved none of them."""
        staying = [item for item in self.collection.remaining if not (item.error or item in self.stand_ins)]
        old = [item for item in staying if item.live and not self.needs_replacing(item)]
        return list(dict.fromkeys([*sorted(old, key=lambda item: item.obj["position"]), *staying]))

    @computed_once
    def _positions(self) -> dict[Item[L7Policy], int]:
        positions = {item: item.declared.position for item in self._held_order if item.declared.position}
        if self.parent.declared.existing:
            # To two separate states, 10 and 20 both mean "last", and each run would swap their policies.
            last = len(self._held_order)
            return {item: at for item, at in positions.items() if at <= last or not item.live}
        return positions

    @computed_once
    def _wanted_order(self) -> list[Item[L7Policy]]:
        return arranged(self._held_order, self._positions)

    @computed_once
    def wanted_positions(self) -> dict[Item[L7Policy], int]:
        return {item: at for at, item in enumerate(self._wanted_order, 1)}

    @computed_once
    def _appended_after(self) -> dict[Item[L7Policy], Item[L7Policy]]:
        """New policies without a position go to the end, so they are created in the pillar's order."""
        appended = [item for item in self._wanted_order if not (item.live or item in self._moves)]
        return dict(zip(appended[1:], appended, strict=False))

    @computed_once
    def _moves(self) -> dict[Item[L7Policy], Item[L7Policy] | None]:
        movable = {item for item in self._positions if item.spec.has("position")}
        new = {item for item in movable if item.live is None or self.needs_replacing(item)}
        return moves(self._held_order, self._wanted_order, movable, new)

    def reread(self, item: Item[L7Policy]) -> None:
        super().reread(item)
        if item.live and item in self._moves and item.live["position"] == self._place(item):
            del self._moves[item]

    def _place(self, item: Item[L7Policy]) -> int:
        previous, objects = self._moves[item], self.with_probes()
        others = [obj["id"] for obj in self._in_order(objects) if obj["id"] != (item.live or {}).get("id")]
        if previous and previous.obj["id"] not in others:
            raise InfraError(f"it belongs after the policy `{previous.name}`, which was deleted meanwhile")
        return others.index(previous.obj["id"]) + 2 if previous else 1

    @staticmethod
    def _in_order(objects: list[Obj]) -> list[Obj]:
        return sorted(objects, key=lambda obj: obj["position"])
