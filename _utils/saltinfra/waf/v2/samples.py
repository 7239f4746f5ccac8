"""The requests that AWS has sampled for a rule or a web ACL."""

from __future__ import annotations

from datetime import datetime, timedelta, timezone
from typing import Annotated, Any

from pydantic import Field

from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Obj
from saltinfra.core.planning.item import Item
from saltinfra.waf.v2.rules import AclRules
from saltinfra.waf.v2.session import WafV2Session
from saltinfra.waf.v2.web_acls import WebAcls


def sampled_requests(
    service: WafV2Session,
    web_acl: str,
    rule: str | None,
    minutes: Annotated[int, Field(ge=1, le=180)],
    limit: Annotated[int, Field(ge=1, le=500)],
) -> Obj:
    acls = service.kind(WebAcls)
    acl = acls.collection.stand_in(acls.load(acls.collection.find(web_acl).obj))
    sampled: Item[Any] = acl if rule is None else acls.below(acl, AclRules).collection.find(rule)
    visibility = sampled.obj["VisibilityConfig"]
    if not visibility["SampledRequestsEnabled"]:
        raise InfraError(
            f"`{rule or web_acl}` has `sampled_requests_enabled: false`, so AWS keeps no samples"
        )
    now = datetime.now(timezone.utc)
    reply = service.client.call(
        "GetSampledRequests",
        WebAclArn=acl.obj["ARN"],
        RuleMetricName=visibility["MetricName"],
        Scope=service.scope,
        TimeWindow={"StartTime": now - timedelta(minutes=minutes), "EndTime": now},
        MaxItems=limit,
    )
    result: Obj = _with_times_as_text(reply)
    return result


def _with_times_as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_times_as_text(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_with_times_as_text(inner) for inner in value]
    return value.astimezone(timezone.utc).isoformat() if isinstance(value, datetime) else value
