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

MOST_SAMPLES = 500
Minutes = Annotated[int, Field(ge=1, le=180)]  # AWS keeps samples for three hours


def sampled_requests(
    service: WafV2Session,
    web_acl: str,
    rule: str | None,
    minutes: Minutes,
    limit: Annotated[int, Field(ge=1, le=MOST_SAMPLES)],
) -> Obj:
    acls = service.kind(WebAcls)
    acl = acls.collection.stand_in(acls.load(acls.collection.find(web_acl).obj))
    sampled: Item[Any] = acl if rule is None else acls.below(acl, AclRules).collection.find(rule)
    visibility = sampled.obj["VisibilityConfig"]
    if not visibility["SampledRequestsEnabled"]:
        raise InfraError(
            f"`{rule or web_acl}` has `sampled_requests_enabled: false`, so AWS keeps no samples"
        )
    result: Obj = _with_times_as_text(
        read_samples(service, acl.obj, visibility["MetricName"], minutes, limit)
    )
    return result


def read_samples(service: WafV2Session, acl: Obj, metric: str, minutes: int, limit: int) -> Obj:
    now = datetime.now(timezone.utc)
    return service.client.call(
        "GetSampledRequests",
        WebAclArn=acl["ARN"],
        RuleMetricName=metric,
        Scope=service.scope,
        TimeWindow={"StartTime": now - timedelta(minutes=minutes), "EndTime": now},
        MaxItems=limit,
    )


def _with_times_as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_times_as_text(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_with_times_as_text(inner) for inner in value]
    return value.astimezone(timezone.utc).isoformat() if isinstance(value, datetime) else value
