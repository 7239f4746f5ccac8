"""As much of CloudFront as it takes to attach a web ACL to a distribution."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import unquote
from xml.etree.ElementTree import Element, fromstring

from sandbox.aws.account import ACCOUNT, Account
from sandbox.aws.clients import model
from sandbox.aws.service import new_id
from sandbox.aws.wire import Refusal
from sandbox.aws.xml_reply import element, xml_reply
from sandbox.server import Reply, Request

CONFIG_PATH = re.compile(r"/2020-05-31/distribution/([^/]+)/config")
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


class CloudFront:
    def __init__(self, account: Account, global_acl_arn: Callable[[str], str | None]) -> None:
        self._account, self._global_acl_arn = account, global_acl_arn
        self._distributions: dict[str, Distribution] = {}

    def add(self, id_: str | None, web_acl: str) -> str:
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
        }
        return self._store(Distribution(id_, element("DistributionConfig", config))).arn

    def answer(self, request: Request) -> Reply:
        if request.method == "GET" and (found := BY_ACL_PATH.fullmatch(request.path)):
            return self._list(unquote(found[1]), request.query)
        if request.method not in ("GET", "PUT") or not (found := CONFIG_PATH.fullmatch(request.path)):
            raise Refusal("NotSimulated", f"The simulator has no {request.method} {request.path}.", 501)
        distribution = self._distributions.get(found[1])
        if distribution is None:
            raise Refusal("NoSuchDistribution", "The specified distribution does not exist.", 404)
        if request.method == "GET":
            return xml_reply(distribution.config, ETag=distribution.etag)
        return self._update(distribution, request)

    def _update(self, old: Distribution, request: Request) -> Reply:
        if "if-match" not in request.headers:
            raise Refusal("InvalidIfMatchVersion", "The If-Match version is missing or not valid.")
        if request.headers["if-match"] != old.etag:
            raise Refusal("PreconditionFailed", "The If-Match version is not the current one.", 412)
        config = fromstring(request.body)
        for node in config.iter():
            node.tag = node.tag.rpartition("}")[2]
        if config.findtext("CallerReference") != old.config.findtext("CallerReference"):
            raise Refusal("IllegalUpdate", "The caller reference cannot be changed.")
        new = self._store(Distribution(old.id, config))
        return xml_reply(new.described("Distribution", [config]), ETag=new.etag)

    def _store(self, distribution: Distribution) -> Distribution:
        if not distribution.web_acl:
            self._account.associations.pop(distribution.arn, None)
        elif acl_arn := self._global_acl_arn(distribution.web_acl):
            self._account.associations[distribution.arn] = acl_arn
        else:
            raise Refusal("InvalidWebACLId", "Web ACL is not accessible by the requester.")
        self._distributions[distribution.id] = distribution
        return distribution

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
