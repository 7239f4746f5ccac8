"""Two small firewalls. Each reads one API's objects through plain botocore, and judges a request.

They share only what both APIs define alike: the transformations and the tests on a single text.
A verdict is the action, the priority of the rule that decided, and those of the rules that counted.
"""

import html
import operator
import re
from functools import cache
from ipaddress import ip_network
from urllib.parse import unquote_to_bytes

INSPECTED_BYTES = 8192
TRANSFORMATIONS = {
    "NONE": lambda text: text,
    "LOWERCASE": bytes.lower,
    "URL_DECODE": unquote_to_bytes,
    "COMPRESS_WHITE_SPACE": lambda text: re.sub(rb"\s+", b" ", text),
    "HTML_ENTITY_DECODE": lambda text: html.unescape(text.decode("latin-1")).encode("latin-1"),
    "CMD_LINE": lambda text: re.sub(rb"[\\\"'^]", b"", text).lower(),
}
POSITIONS = {
    "EXACTLY": operator.eq,
    "STARTS_WITH": bytes.startswith,
    "ENDS_WITH": bytes.endswith,
    "CONTAINS": operator.contains,
    "CONTAINS_WORD": lambda text, word: word in re.split(rb"\W", text),
}
network = cache(ip_network)


def compares(operator_name, left, right):
    return getattr(operator, operator_name.lower())(left, right)


class ClassicFirewall:
    SETS = {
        "IPMatch": ("IPSet", "IPSetDescriptors"),
        "GeoMatch": ("GeoMatchSet", "GeoMatchConstraints"),
        "ByteMatch": ("ByteMatchSet", "ByteMatchTuples"),
        "SqlInjectionMatch": ("SqlInjectionMatchSet", "SqlInjectionMatchTuples"),
        "XssMatch": ("XssMatchSet", "XssMatchTuples"),
        "SizeConstraint": ("SizeConstraintSet", "SizeConstraints"),
        "RegexMatch": ("RegexMatchSet", "RegexMatchTuples"),
    }

    def __init__(self, account):
        self.call = cache(account.call)

    def get(self, api, id):
        member = api.removeprefix("RateBased")
        return self.call(f"Get{api}", **{f"{member}Id": id})[member]

    def verdict(self, acl_id, request):
        acl, counted = self.get("WebACL", acl_id), []
        for rule in sorted(acl["Rules"], key=operator.itemgetter("Priority")):
            action = self.group(rule, request) if rule["Type"] == "GROUP" else self.rule(rule, request)
            if action == "COUNT":
                counted.append(rule["Priority"])
            elif action:
                return action, rule["Priority"], counted
        return acl["DefaultAction"]["Type"], None, counted

    def group(self, group, request):
        rules = self.call("ListActivatedRulesInRuleGroup", RuleGroupId=group["RuleId"])["ActivatedRules"]
        for rule in sorted(rules, key=operator.itemgetter("Priority")):
            is_excluded = {"RuleId": rule["RuleId"]} in group.get("ExcludedRules", ())
            if not is_excluded and (action := self.rule(rule, request)) in ("ALLOW", "BLOCK"):
                return "COUNT" if group["OverrideAction"]["Type"] == "COUNT" else action
        return None

    def rule(self, activated, request):
        if activated["Type"] == "RATE_BASED":
            rule = self.get("RateBasedRule", activated["RuleId"])
            predicates = rule["MatchPredicates"]
            if request["rate"] <= rule["RateLimit"]:
                return None
        else:
            predicates = self.get("Rule", activated["RuleId"])["Predicates"]
        for predicate in predicates:
            api, member = self.SETS[predicate["Type"]]
            filters = self.get(api, predicate["DataId"])[member]
            if any(self.matches(api, it, request) for it in filters) == predicate["Negated"]:
                return None
        return activated["Action"]["Type"]

    def matches(self, api, it, request):
        if api == "IPSet":
            return request["ip"] in network(it["Value"])
        if api == "GeoMatchSet":
            return request["country"] == it["Value"]
        name = it["FieldToMatch"].get("Data", "").lower()
        body = request["body"] if api == "SizeConstraintSet" else request["body"][:INSPECTED_BYTES]
        texts = {
            "URI": [request["uri"]],
            "METHOD": [request["method"]],
            "QUERY_STRING": [request["query"]],
            "BODY": [body],
            "HEADER": [value for key, value in request["headers"].items() if key == name],
            "SINGLE_QUERY_ARG": [value for key, value in request["args"].items() if key == name],
            "ALL_QUERY_ARGS": request["args"].values(),
        }[it["FieldToMatch"]["Type"]]
        return any(self.fits(api, it, TRANSFORMATIONS[it["TextTransformation"]](text)) for text in texts)

    def fits(self, api, it, text):
        if api == "ByteMatchSet":
            return POSITIONS[it["PositionalConstraint"]](text, it["TargetString"])
        if api == "SizeConstraintSet":
            return compares(it["ComparisonOperator"], len(text), it["Size"])
        if api == "RegexMatchSet":
            patterns = self.get("RegexPatternSet", it["RegexPatternSetId"])["RegexPatternStrings"]
            return any(re.search(pattern.encode(), text) for pattern in patterns)
        return (b"' or " if api == "SqlInjectionMatchSet" else b"<script") in text


class V2Firewall:
    def __init__(self, client, scope):
        self.objects = {}
        for api, suffix in {
            "IPSet": "ip_set",
            "RegexPatternSet": "regex_pattern_set",
            "RuleGroup": "rule_group",
            "WebACL": "web_acl",
        }.items():
            for it in getattr(client, f"list_{suffix}s")(Scope=scope)[f"{api}s"]:
                held = getattr(client, f"get_{suffix}")(Scope=scope, Name=it["Name"], Id=it["Id"])[api]
                self.objects[it["ARN"]] = self.objects[api, it["Name"]] = held

    def verdict(self, acl_name, request):
        acl, counted = self.objects["WebACL", acl_name], []
        for rule in sorted(acl["Rules"], key=operator.itemgetter("Priority")):
            if reference := rule["Statement"].get("RuleGroupReferenceStatement"):
                action = self.group(reference, request)
                action = "Count" if action and "Count" in rule["OverrideAction"] else action
            else:
                action = self.holds(rule["Statement"], request) and next(iter(rule["Action"]))
            if action == "Count":
                counted.append(rule["Priority"])
            elif action:
                return action.upper(), rule["Priority"], counted
        return next(iter(acl["DefaultAction"])).upper(), None, counted

    def group(self, reference, request):
        overrides = {it["Name"]: it["ActionToUse"] for it in reference.get("RuleActionOverrides", ())}
        for rule in sorted(self.objects[reference["ARN"]]["Rules"], key=operator.itemgetter("Priority")):
            (action,) = overrides.get(rule["Name"], rule["Action"])
            if action != "Count" and self.holds(rule["Statement"], request):
                return action
        return None

    def holds(self, statement, request):
        ((name, it),) = statement.items()
        match name.removesuffix("Statement"):
            case "And":
                return all(self.holds(inner, request) for inner in it["Statements"])
            case "Or":
                return any(self.holds(inner, request) for inner in it["Statements"])
            case "Not":
                return not self.holds(it["Statement"], request)
            case "RateBased":
                assert (it["AggregateKeyType"], it.get("EvaluationWindowSec", 300)) == ("IP", 300)
                scope = it.get("ScopeDownStatement")
                return request["rate"] > it["Limit"] and (not scope or self.holds(scope, request))
            case "IPSetReference":
                return any(request["ip"] in network(cidr) for cidr in self.objects[it["ARN"]]["Addresses"])
            case "GeoMatch":
                return request["country"] in it["CountryCodes"]
        ((field, options),) = it["FieldToMatch"].items()
        if field == "Body" and len(request["body"]) > INSPECTED_BYTES:
            handling = options.get("OversizeHandling", "CONTINUE")
            if handling != "CONTINUE":
                return handling == "MATCH"
        texts = {
            "UriPath": [request["uri"]],
            "Method": [request["method"]],
            "QueryString": [request["query"]],
            "Body": [request["body"][:INSPECTED_BYTES]],
            "SingleHeader": [request["headers"].get(options.get("Name"))],
            "SingleQueryArgument": [request["args"].get(options.get("Name"))],
            "AllQueryArguments": request["args"].values(),
        }[field]
        (step,) = it["TextTransformations"]
        return any(
            self.fits(name, it, TRANSFORMATIONS[step["Type"]](text)) for text in texts if text is not None
        )

    def fits(self, name, it, text):
        if name == "ByteMatchStatement":
            return POSITIONS[it["PositionalConstraint"]](text, it["SearchString"])
        if name == "SizeConstraintStatement":
            return compares(it["ComparisonOperator"], len(text), it["Size"])
        if name == "RegexPatternSetReferenceStatement":
            patterns = self.objects[it["ARN"]]["RegularExpressionList"]
            return any(re.search(pattern["RegexString"].encode(), text) for pattern in patterns)
        return {"SqliMatchStatement": b"' or ", "XssMatchStatement": b"<script"}[name] in text
