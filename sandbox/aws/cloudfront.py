"""As much of CloudFront as it takes to attach a web ACL to a distribution or a tenant."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote
from xml.etree.ElementTree import Element, fromstring

from sandbox.aws.account import ACCOUNT, Account
from sandbox.aws.clients import model
from sandbox.aws.service import new_id
from sandbox.aws.wire import Refusal
from sandbox.aws.xml_reply import element, xml_reply
from sandbox.server import Reply, Request

CONFIG_PATH = re.compile(r"/2020-05-31/distribution/([^/]+)/config")
ASSOCIATION_PATH = re.compile(
    r"/2020-05-31/(distribution|distribution-tenant)/([^/]+)/(dis)?associate-web-acl"
)
TENANT_PATH = re.compile(r"/2020-05-31/distribution-tenant/([^/]+)")
TENANTS_PATH = "/2020-05-31/distribution-tenants-by-customization"
NAMESPACE = "http://cloudfront.amazonaws.com/doc/2020-05-31/"
BY_ACL_PATH = re.compile(r"/2020-05-31/distributionsByWebACLId/(.+)")


def _new_code() -> str:
    return "E" + new_id().replace("-", "")[:13].upper()


@dataclass
class Distribution:
    id: str
    config: Element
    etag: str = field(default_factory=_new_code)

    @property
    def arn(self) -> str:
        return f"arn:aws:cloudfront::{ACCOUNT}:distribution/{self.id}"

    @property
    def web_acl(self) -> str:
        return self.config.findtext("WebACLId", "")

    def described(self, name: str, config: list[Element]) -> Element:
        domain = f"{self.id.lower()}.cloudfront.example"
        node = element(name, {"Id": self.id, "ARN": self.arn, "Status": "Deployed", "DomainName": domain})
        node.extend(config)
        return node


@dataclass
class Tenant:
    id: str
    distribution: str
    web_acl: str = ""  # its own
    etag: str = field(default_factory=_new_code)

    @property
    def arn(self) -> str:
        return f"arn:aws:cloudfront::{ACCOUNT}:distribution-tenant/{self.id}"

    def described(self, name: str) -> Element:
        own = {"WebAcl": {"Action": "override", "Arn": self.web_acl}} if self.web_acl else {}
        members = {"Id": self.id, "DistributionId": self.distribution, "Arn": self.arn, "Customizations": own}
        return element(name, members)


class CloudFront:
    def __init__(self, account: Account, global_acl_arn: Callable[[str], str | None]) -> None:
        self._account, self._global_acl_arn = account, global_acl_arn
        self._distributions: dict[str, Distribution] = {}
        self._tenants: dict[str, Tenant] = {}

    def add(self, id_: str | None, web_acl: str, further: Mapping[str, object]) -> str:
        id_ = id_ or _new_code()
        origin = {"Id": "origin", "DomainName": "origin.example"}
        config = {
            "CallerReference": id_,
            "Aliases": {"Quantity": 1, "Items": {"CNAME": f"{id_.lower()}.example"}},
            "DefaultRootObject": "index.html",
            "Origins": {"Quantity": 1, "Items": {"Origin": origin}},
            "DefaultCacheBehavior": {"TargetOriginId": "origin", "ViewerProtocolPolicy": "https-only"},
            "Comment": "",
            "PriceClass": "PriceClass_100",
            "Enabled": True,
            "WebACLId": web_acl,
            **further,
        }
        return self._store(Distribution(id_, element("DistributionConfig", config))).arn

    def add_tenant(self, distribution_arn: str) -> str:
        tenant = Tenant(f"dt_{_new_code()}", distribution_arn.rpartition("/")[2])
        self._tenants[tenant.id] = tenant
        return tenant.arn

    def answer(self, request: Request) -> Reply:
        if request.method == "PUT" and (found := ASSOCIATION_PATH.fullmatch(request.path)):
            held = self._distributions if found[1] == "distribution" else self._tenants
            return self._associate(_entity(held, found[2]), request, is_removal=bool(found[3]))
        if request.method == "GET" and (found := TENANT_PATH.fullmatch(request.path)):
            tenant = _entity(self._tenants, found[1])
            return xml_reply(tenant.described("DistributionTenant"), ETag=tenant.etag)
        if (request.method, request.path) == ("POST", TENANTS_PATH):
            acl = fromstring(request.body).findtext("{*}WebACLArn")
            items = [
                it.described("DistributionTenantSummary")
                for it in self._tenants.values()
                if it.web_acl == acl
            ]
            return xml_reply(element("Result", {"DistributionTenantList": items}))
        if request.method == "GET" and (found := BY_ACL_PATH.fullmatch(request.path)):
            return self._list(unquote(found[1]), request.query)
        if request.method not in ("GET", "PUT") or not (found := CONFIG_PATH.fullmatch(request.path)):
            raise Refusal("NotSimulated", f"The simulator has no {request.method} {request.path}.", 501)
        distribution = self._distributions.get(found[1])
        if distribution is None:
            raise Refusal("NoSuchDistribution", "The specified distribution does not exist.", 404)
        if request.method == "GET":
            config = Element("DistributionConfig", xmlns=NAMESPACE)
            config.extend(distribution.config)
            return xml_reply(config, ETag=distribution.etag)
        return self._update(distribution, request)

    def _associate(self, target: Distribution | Tenant, request: Request, is_removal: bool) -> Reply:
        _check_etag(request, target.etag)
        acl = "" if is_removal else fromstring(request.body).findtext("{*}WebACLArn", "")
        if not is_removal and self._global_acl_arn(acl) != acl:
            raise Refusal("InvalidArgument", "The specified web ACL isn't valid.")
        if isinstance(target, Tenant):
            target.web_acl = acl
        else:
            (node,) = target.config.findall("WebACLId")
            node.text = acl
        self._attach(target)
        target.etag = _new_code()
        return xml_reply(
            element("Result", {"Id": target.id} | ({"WebACLArn": acl} if acl else {})), ETag=target.etag
        )

    def _update(self, old: Distribution, request: Request) -> Reply:
        _check_etag(request, old.etag)
        config = fromstring(request.body)
        for node in config.iter():
            node.tag = node.tag.rpartition("}")[2]
        if config.findtext("CallerReference") != old.config.findtext("CallerReference"):
            raise Refusal("IllegalUpdate", "The caller reference cannot be changed.")
        new = self._store(Distribution(old.id, config))
        return xml_reply(new.described("Distribution", [config]), ETag=new.etag)

    def _store(self, distribution: Distribution) -> Distribution:
        self._attach(distribution)
        self._distributions[distribution.id] = distribution
        return distribution

    def _attach(self, target: Distribution | Tenant) -> None:
        if not target.web_acl:
            self._account.associations.pop(target.arn, None)
        elif acl_arn := self._global_acl_arn(target.web_acl):
            self._account.associations[target.arn] = acl_arn
        else:
            raise Refusal("InvalidWebACLId", "Web ACL is not accessible by the requester.")

    def _list(self, web_acl: str, query: dict[str, list[str]]) -> Reply:
        marker, limit = query.get("Marker", [""])[0], int(query.get("MaxItems", ["100"])[0])
        wanted = "" if web_acl == "null" else web_acl
        found = [
            it for id_, it in sorted(self._distributions.items()) if id_ > marker and it.web_acl == wanted
        ]
        summarised = model("cloudfront").shape_for("DistributionSummary").members
        items = [
            it.described("DistributionSummary", [node for node in it.config if node.tag in summarised])
            for it in found[:limit]
        ]
        more = len(found) > limit
        listed = {"Marker": marker, "MaxItems": limit, "IsTruncated": more, "Quantity": len(items)}
        if more:
            listed["NextMarker"] = found[limit - 1].id
        if items:
            listed["Items"] = items
        return xml_reply(element("DistributionList", listed))


def _entity(held: Mapping[str, Distribution | Tenant], id_: str) -> Any:
    if id_ not in held:
        raise Refusal("EntityNotFound", "The entity was not found.", 404)
    return held[id_]


def _check_etag(request: Request, etag: str) -> None:
    if "if-match" not in request.headers:
        raise Refusal("InvalidIfMatchVersion", "The If-Match version is missing or not valid.")
    if request.headers["if-match"] != etag:
        raise Refusal("PreconditionFailed", "The If-Match version is not the current one.", 412)
