"""WAF Classic, global or regional: objects that are created empty and filled under change tokens."""

import json
import re
from collections.abc import Container
from functools import partial
from typing import Any

from sandbox.aws.account import ACCOUNT, Account
from sandbox.aws.classic_kinds import KINDS, Kind
from sandbox.aws.service import Entity, Service, new_id
from sandbox.aws.wire import Call, Json, Refusal, check_limit, invalid, nonexistent, page


def classic_arn(service: str, region: str, kind: str, id_: str) -> str:
    return f"arn:aws:{service}:{'' if service == 'waf' else region}:{ACCOUNT}:{kind.lower()}/{id_}"


class Classic(Service[Entity]):
    def __init__(self, account: Account) -> None:
        super().__init__(account)
        self._offered: dict[str, str] = {}  # each region's unused token
        self._used: dict[tuple[str, str], float] = {}  # when, by region and token
        for kind in KINDS:
            self.operations |= {
                f"Create{kind.name}": partial(self._create, kind),
                f"Get{kind.name}": partial(self._get, kind),
                f"List{kind.name}s": partial(self._list, kind),
                f"Update{kind.name}": partial(self._update, kind),
                f"Delete{kind.name}": partial(self._delete, kind),
            }

    def answer(self, call: Call) -> Json:
        if "ChangeToken" not in call.params or call.operation.name == "GetChangeTokenStatus":
            return super().answer(call)
        token = call.params["ChangeToken"]
        if token != self._offered.get(call.region):
            raise Refusal("WAFStaleDataException", "The input token is no longer current.")
        result = super().answer(call)  # a refused write leaves the token unused
        self._used[call.region, self._offered.pop(call.region)] = self.account.clock()
        return result | {"ChangeToken": token}

    def get_change_token(self, call: Call) -> Json:
        return {"ChangeToken": self._offered.setdefault(call.region, new_id())}

    def get_change_token_status(self, call: Call) -> Json:
        token = call.params["ChangeToken"]
        if token == self._offered.get(call.region):
            return {"ChangeTokenStatus": "PROVISIONED"}
        if (call.region, token) not in self._used:
            raise nonexistent()
        pending = self.account.within(self.account.propagation_seconds, self._used[call.region, token])
        return {"ChangeTokenStatus": "PENDING" if pending else "INSYNC"}

    def visible(self, call: Call, kind: str) -> list[Entity]:
        return [it for it in self.entities.values() if (it.kind, it.region) == (kind, call.region)]

    def _by_id(self, call: Call, kind: str, id_: str) -> Entity:
        if entity := self.entities.get(classic_arn(call.service, call.region, kind, id_)):
            return entity
        raise nonexistent()

    # The five operations of each kind

    def _create(self, kind: Kind, call: Call) -> Json:
        if kind.name == "WebACL" and self.account.classic_retired:
            raise Refusal("WAFBadRequestException", "AWS WAF Classic no longer accepts new web ACLs.")
        if "MetricName" in call.params and not re.fullmatch("[A-Za-z0-9]+", call.params["MetricName"]):
            raise invalid("ILLEGAL_ARGUMENT", "METRIC_NAME", call.params["MetricName"])
        id_ = new_id()
        arn = classic_arn(call.service, call.region, kind.name, id_)
        body = {kind.id_member: id_, kind.items: [], **_settings(call)}
        if kind.name == "WebACL":
            body["WebACLArn"] = arn
        entity = Entity(kind=kind.name, arn=arn, region=call.region, body=body)
        self.add_tags(entity, call.params.get("Tags", []))
        self.entities[arn] = entity
        return _shown(kind, entity, call)

    def _get(self, kind: Kind, call: Call) -> Json:
        return _shown(kind, self._by_id(call, kind.name, call.params[kind.id_member]), call)

    def _list(self, kind: Kind, call: Call) -> Json:
        bodies = [entity.body for entity in self.visible(call, kind.name)]
        summaries = {
            it[kind.id_member]: {name: it[name] for name in (kind.id_member, "Name")} for it in bodies
        }
        return page(summaries, call.params, f"{kind.member}s")

    def _update(self, kind: Kind, call: Call) -> Json:
        entity = self.entities.get(
            classic_arn(call.service, call.region, kind.name, call.params[kind.id_member])
        )
        if entity is None:
            raise Refusal("WAFNonexistentContainerException", "The object to be updated does not exist.")
        updates = call.params.get("Updates", [])
        check_limit(len(updates), self.account.quotas.classic_updates, "updates")
        items = self._updated_items(kind, entity.body[kind.items], updates)
        check_limit(len(items), getattr(self.account.quotas, kind.quota), kind.items)
        if kind.target:
            entity.references = {self._by_id(call, *kind.target(item)).arn for item in items}
        entity.body |= _settings(call) | {kind.items: items}
        return {}

    def _updated_items(self, kind: Kind, current: list[Any], updates: list[Json]) -> list[Any]:
        items = {_identity(item): item for item in current}
        before = {} if self.account.classic_updates_in_order else dict(items)
        for update in updates:
            (item,) = (kind.accept(value) for name, value in update.items() if name != "Action")
            key = _identity(item)
            if update["Action"] == "DELETE":
                if items.pop(key, None) != item:
                    raise Refusal("WAFInvalidOperationException", "The item to delete is not there.")
                continue
            for held in (items, before):
                _check_place(item, key, held)
            items[key] = item
        return list(items.values())

    def _delete(self, kind: Kind, call: Call) -> Json:
        entity = self._by_id(call, kind.name, call.params[kind.id_member])
        if self.in_use(entity):
            raise Refusal("WAFReferencedItemException", "This entity is still referenced by other entities.")
        if entity.body[kind.items]:
            raise Refusal("WAFNonEmptyEntityException", "This entity is not empty.")
        del self.entities[entity.arn]
        return {}

    # Other operations

    def list_activated_rules_in_rule_group(self, call: Call) -> Json:
        rules = self._by_id(call, "RuleGroup", call.params.get("RuleGroupId", "")).body["ActivatedRules"]
        return page({rule["RuleId"]: rule for rule in rules}, call.params, "ActivatedRules")

    def list_subscribed_rule_groups(self, call: Call) -> Json:
        """The simulated account has no Marketplace subscriptions."""
        return {"RuleGroups": []}

    def stored_logging(self, config: Json) -> Json:
        (destination,) = config["LogDestinationConfigs"]
        if destination.split(":")[2] != "firehose":
            raise invalid("ILLEGAL_ARGUMENT", "RESOURCE_ARN", destination)
        return config

    def associate_web_acl(self, call: Call) -> Json:
        acl = self._by_id(call, "WebACL", call.params["WebACLId"])
        self.account.associations[self.resource(call)] = acl.arn
        return {}

    def get_web_acl_for_resource(self, call: Call) -> Json:
        acl = self.associated_acl(call)
        return {"WebACLSummary": {name: acl.body[name] for name in ("WebACLId", "Name")}} if acl else {}

    def list_resources_for_web_acl(self, call: Call) -> Json:
        return self.associated_resources(call, self._by_id(call, "WebACL", call.params["WebACLId"]))


def _settings(call: Call) -> Json:
    return {name: it for name, it in call.params.items() if name not in ("ChangeToken", "Tags", "Updates")}


def _shown(kind: Kind, entity: Entity, call: Call) -> Json:
    """The members that the model shows: a rule group's rules have a call of their own."""
    members: Container[str] = call.operation.output_shape.members[kind.member].members
    return {kind.member: {name: value for name, value in entity.body.items() if name in members}}


def _identity(item: Json | str) -> str:
    """An object holds a rule or a condition once, whatever its action or negation."""
    if isinstance(item, str):
        return item
    return item.get("RuleId") or item.get("DataId") or item.get("Value") or json.dumps(item, sort_keys=True)


def _check_place(item: Json | str, key: str, held: dict[str, Any]) -> None:
    if key in held:
        raise Refusal("WAFInvalidOperationException", "The item to insert is already there.")
    if isinstance(item, dict) and "Priority" in item:
        taken = {other["Priority"] for other in held.values()}
        if item["Priority"] in taken:
            raise invalid("ILLEGAL_COMBINATION", "PRIORITY", item["Priority"])
