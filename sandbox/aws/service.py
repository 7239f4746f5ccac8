"""What WAFv2 and Classic have in common: objects with ARNs, their tags, logging and associations."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Generic, TypeVar
from uuid import uuid4

from botocore import xform_name

from sandbox.aws.account import Account
from sandbox.aws.wire import Call, Json, Operation, Refusal, check_limit, invalid, nonexistent, page

# The service and the resource part of an ARN, for each type that an ACL can be associated with.
RESOURCE_TYPES = {
    "APPLICATION_LOAD_BALANCER": "elasticloadbalancing:loadbalancer/app/[^/]+/[^/]+",
    "API_GATEWAY": "apigateway:/restapis/[^/]+/stages/[^/]+",
    "APPSYNC": "appsync:apis/.+",
    "COGNITO_USER_POOL": "cognito-idp:userpool/.+",
    "APP_RUNNER_SERVICE": "apprunner:service/.+",
    "VERIFIED_ACCESS_INSTANCE": "ec2:verified-access-instance/.+",
    "AMPLIFY": "amplify:apps/.+",
    "AMPLIFY_GEN_3": "amplifygen3:app/.+",
    "ELB_PROXY": "elasticloadbalancing:proxy/.+",
    "AGENTCORE_GATEWAY": "bedrock-agentcore:gateway/.+",
}
ARN = re.compile(r"arn:[\w-]+:(?P<service>[\w-]+):(?P<region>[\w-]*):\d*:(?P<resource>.+)")
LOG_DESTINATION = re.compile(
    r"arn:[\w-]+:(s3:::|logs:[\w-]+:\d+:log-group:|firehose:[\w-]+:\d+:deliverystream/)aws-waf-logs-.*"
)


def new_id() -> str:
    return str(uuid4())


def resource_type(arn: str) -> str | None:
    parts = ARN.fullmatch(arn)
    key = f"{parts['service']}:{parts['resource']}" if parts else ""
    return next((name for name, pattern in RESOURCE_TYPES.items() if re.fullmatch(pattern, key)), None)


@dataclass(kw_only=True)
class Entity:
    kind: str  # the name of its shape in the model
    arn: str
    region: str
    body: Json
    references: set[str] = field(default_factory=set)  # ARNs of the objects that it uses
    tags: dict[str, str] = field(default_factory=dict)
    logging: dict[str, Json] = field(default_factory=dict)  # by LogScope
    created: float = -math.inf


E = TypeVar("E", bound=Entity)


class Service(ABC, Generic[E]):
    """Answers an operation from `operations`, or else by the method that botocore would name for it."""

    def __init__(self, account: Account) -> None:
        self.account = account
        self.entities: dict[str, E] = {}  # by ARN
        self.operations: dict[str, Operation] = {}

    def answer(self, call: Call) -> Json:
        name = call.operation.name
        operation = self.operations.get(name) or getattr(self, xform_name(name), None)
        if operation is None:
            raise Refusal("NotSimulated", f"The simulator has no {name}.", 501)
        return operation(call)

    def find(self, call: Call, arn: str, kind: str | None = None) -> E:
        if not ARN.fullmatch(arn):
            raise invalid("The ARN isn't valid.", "RESOURCE_ARN", arn)
        entity = self.entities.get(arn)
        if entity is None or entity.region != call.region or kind not in (None, entity.kind):
            raise nonexistent()
        return entity

    def in_use(self, entity: E) -> bool:
        return entity.arn in self.account.associations.values() or any(
            entity.arn in other.references for other in self.entities.values()
        )

    def add_tags(self, entity: E, tags: list[Json]) -> None:
        """The lengths and the alphabet are in the model, so `validate` has checked them."""
        added = {tag["Key"]: tag["Value"] for tag in tags}
        if len(added) < len(tags):
            raise invalid("A tag key is repeated.", "TAGS", sorted(added))
        _check_not_reserved(added, "TAGS")
        own = [key for key in entity.tags | added if not _is_reserved(key)]
        check_limit(len(own), self.account.quotas.tags, "tags")
        entity.tags |= added

    def tag_resource(self, call: Call) -> Json:
        self.add_tags(self.find(call, call.params["ResourceARN"]), call.params["Tags"])
        return {}

    def untag_resource(self, call: Call) -> Json:
        entity = self.find(call, call.params["ResourceARN"])
        _check_not_reserved(call.params["TagKeys"], "TAG_KEYS")
        entity.tags = {key: value for key, value in entity.tags.items() if key not in call.params["TagKeys"]}
        return {}

    def list_tags_for_resource(self, call: Call) -> Json:
        entity = self.find(call, call.params["ResourceARN"])
        tags = {key: {"Key": key, "Value": value} for key, value in entity.tags.items()}
        listed = page(tags, call.params, "TagList")
        marker = listed.pop("NextMarker", "")
        return {
            "NextMarker": marker if marker != max(tags, default="") else "",
            "TagInfoForResource": {"ResourceARN": entity.arn, **listed},
        }

    @abstractmethod
    def stored_logging(self, config: Json) -> Json:
        """A logging configuration as this API gives it back."""

    def put_logging_configuration(self, call: Call) -> Json:
        config = call.params["LoggingConfiguration"]
        acl = self.find(call, config["ResourceArn"], "WebACL")
        destination, *others = config["LogDestinationConfigs"]
        check_limit(1 + len(others), 1, "log destinations")
        if not LOG_DESTINATION.fullmatch(destination):
            raise invalid("The ARN isn't valid.", "LOG_DESTINATION", destination)
        acl.logging[_log_scope(config)] = stored = self.stored_logging(config)
        return {"LoggingConfiguration": stored}

    def get_logging_configuration(self, call: Call) -> Json:
        return {"LoggingConfiguration": self._logged_acl(call).logging[_log_scope(call.params)]}

    def delete_logging_configuration(self, call: Call) -> Json:
        del self._logged_acl(call).logging[_log_scope(call.params)]
        return {}

    def _logged_acl(self, call: Call) -> E:
        acl = self.find(call, call.params["ResourceArn"], "WebACL")
        if _log_scope(call.params) not in acl.logging:
            raise nonexistent()
        return acl

    @abstractmethod
    def visible(self, call: Call, kind: str) -> list[E]:
        """The objects of one kind that a list call would show."""

    def list_logging_configurations(self, call: Call) -> Json:
        scope = _log_scope(call.params)
        configs = {
            acl.arn: acl.logging[scope] for acl in self.visible(call, "WebACL") if scope in acl.logging
        }
        listed = page(configs, call.params, "LoggingConfigurations")
        if listed.get("NextMarker", "") == max(configs, default=None):
            del listed["NextMarker"]
        return listed

    def resource(self, call: Call) -> str:
        """The call's ResourceArn, if it is of a type that this API protects and in the call's region."""
        arn: str = call.params["ResourceArn"]
        types = call.operation.service_model.shape_for("ResourceType").enum
        if resource_type(arn) not in types or arn.split(":")[3] != call.region:
            raise invalid("The ARN isn't valid.", "RESOURCE_ARN", arn)
        return arn

    def associated_acl(self, call: Call) -> E | None:
        return self.entities.get(self.account.associations.get(self.resource(call), ""))

    def associated_resources(self, call: Call, acl: E) -> Json:
        wanted = call.params.get("ResourceType", "APPLICATION_LOAD_BALANCER")
        protected = [arn for arn, acl_arn in self.account.associations.items() if acl_arn == acl.arn]
        return {"ResourceArns": [arn for arn in protected if resource_type(arn) == wanted]}

    def disassociate_web_acl(self, call: Call) -> Json:
        if self.associated_acl(call):
            del self.account.associations[call.params["ResourceArn"]]
        return {}


def _log_scope(params: Json) -> str:
    return str(params.get("LogScope", "CUSTOMER"))


def _is_reserved(key: str) -> bool:
    """Only AWS writes or removes such a tag, and it does not count towards the limit."""
    return key.lower().startswith("aws:")


def _check_not_reserved(keys: Iterable[str], member: str) -> None:
    for key in filter(_is_reserved, keys):
        raise invalid("The prefix aws: is reserved.", member, key)
