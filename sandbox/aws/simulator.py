"""A strict simulator of WAFv2 and WAF Classic, with a little of CloudFront and STS.

It follows botocore's models, AWS's guides and recordings of real answers. Signatures are read for their
service and region, but not verified.
"""

import re
import threading
import time
import uuid
from collections.abc import Mapping
from typing import Any

from sandbox.aws import v2_seed
from sandbox.aws.account import GLOBAL_REGION, Account
from sandbox.aws.classic import Classic, classic_arn
from sandbox.aws.clients import model
from sandbox.aws.cloudfront import CloudFront
from sandbox.aws.service import Service
from sandbox.aws.sts import Sts
from sandbox.aws.throttle import Throttle
from sandbox.aws.v2 import WafV2
from sandbox.aws.wire import Call, Json, Refusal, validate
from sandbox.aws.xml_reply import xml_refusal
from sandbox.server import Reply, Request

CREDENTIAL = re.compile(r"Credential=([^/]+)/\d+/([^/]+)/([^/]+)/aws4_request")
JSON_TYPE = "application/x-amz-json-1.1"


class Simulator(Account):
    """A `sandbox.server.Handler`. The attributes of `Account` may be set at any time."""

    __slots__ = ("_cloudfront", "_lock", "_sts", "_throttle", "_wafs", "v2")  # a misspelt setting fails

    def __init__(self) -> None:
        super().__init__()
        self.v2 = WafV2(self)
        self._wafs: dict[str, Service[Any]] = {
            "wafv2": self.v2,
            "waf": Classic(self),
            "waf-regional": Classic(self),
        }
        self._cloudfront = CloudFront(self, self._global_acl_arn)
        self._sts = Sts()
        self._throttle = Throttle()
        self._lock = threading.Lock()

    def __call__(self, request: Request) -> Reply:
        reply = self._answer(request)
        reply.headers["x-amzn-RequestId"] = str(uuid.uuid4())
        return reply

    def _answer(self, request: Request) -> Reply:
        signed = CREDENTIAL.search(request.headers.get("authorization", ""))
        if signed is None:
            return _json_refusal(Refusal("MissingAuthenticationTokenException", "The request is not signed."))
        access_key, region, service = signed.groups()
        try:
            with self._lock:
                if service == "cloudfront":
                    return self._cloudfront.answer(request)
                if service == "sts":
                    return self._sts.answer(request, access_key)
                return Reply.of_json(200, self._answer_waf(request, service, region), JSON_TYPE)
        except Refusal as refusal:
            return _json_refusal(refusal) if request.headers.get("x-amz-target") else xml_refusal(refusal)

    def load(self, recorded: Json, tags: Mapping[str, str] | None = None) -> str:
        """Hold a WAFv2 ACL, group or set exactly as given, unchecked, and return its ARN.

        The ARN gives its kind, region and scope. A SearchString is bytes, or else base64 text.
        """
        with self._lock:
            return v2_seed.load(self.v2, recorded, dict(tags or {})).arn

    def add_shield_rule(self, acl_arn: str) -> Json:
        """Add the rule of Shield's automatic mitigation to an ACL, and return it."""
        with self._lock:
            return v2_seed.add_shield_rule(self.v2, self.v2.entities[acl_arn])

    def add_firewall_manager_groups(self, acl_arn: str, managed: bool = True) -> None:
        """Give an ACL pre- and post-process groups. It is Firewall Manager's own, or else retrofitted."""
        with self._lock:
            v2_seed.add_firewall_manager_groups(self.v2.entities[acl_arn], managed)

    def add_sampled_request(self, acl_arn: str, metric_name: str, **members: Any) -> None:
        """Add a sample for the rule with this metric. `members` are those of SampledHTTPRequest."""
        request = {"ClientIP": "192.0.2.1", "URI": "/", "Method": "GET"}
        sample = {"Request": request, "Weight": 1, "Action": "BLOCK", "Timestamp": time.time() - 1} | members
        with self._lock:
            self.v2.entities[acl_arn].samples.append((metric_name, sample))

    def limit_address(self, acl_arn: str, rule: str, address: str, within: str | None = None) -> None:
        """Have a rate rule limit an address. `within` is the ACL's rule that refers to the rule's group."""
        with self._lock:
            self.v2.entities[acl_arn].limited.setdefault((within, rule), []).append(address)

    def add_distribution(
        self, distribution_id: str | None = None, web_acl: str = "", **config: object
    ) -> str:
        """Add a CloudFront distribution and return its ARN. `web_acl` is a v2 ARN or a Classic id."""
        with self._lock:
            return self._cloudfront.add(distribution_id, web_acl, config)

    def add_tenant(self, distribution_arn: str) -> str:
        """Add a tenant to a distribution, whose ACL it inherits, and return its ARN."""
        with self._lock:
            return self._cloudfront.add_tenant(distribution_arn)

    def _answer_waf(self, request: Request, service: str, region: str) -> Json:
        if service not in self._wafs or request.action not in model(service).operation_names:
            raise Refusal("NotSimulated", f"The simulator has no {service} {request.action}.", 501)
        operation = model(service).operation_model(request.action)
        call = Call(service, GLOBAL_REGION if service == "waf" else region, operation, request.json)
        if self.throttling:
            self._throttle.admit(call, self.clock())
        validate(operation.input_shape, call.params)
        return self._wafs[service].answer(call)

    def _global_acl_arn(self, web_acl: str) -> str | None:
        if acl := self.v2.entities.get(web_acl):
            return acl.arn if (acl.kind, acl.scope) == ("WebACL", "CLOUDFRONT") else None
        arn = classic_arn("waf", GLOBAL_REGION, "WebACL", web_acl)
        return arn if arn in self._wafs["waf"].entities else None


def _json_refusal(refusal: Refusal) -> Reply:
    body = {"__type": refusal.code, "message": refusal.message, **refusal.members}
    return Reply.of_json(refusal.status, body, JSON_TYPE)
