"""The twelve types of Classic object. Each is created empty, and then holds one list."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Api:
    name: str  # as in CreateNAME
    contents: str  # the member that holds the list
    element: str  # the member that holds one element of the list, in an update
    most: int = 10  # elements
    predicate: str = ""  # what a rule calls a condition of this type
    alias: str = ""  # the name in requests and replies, where that differs
    quota: int | None = 100  # objects in one region, unless AWS has raised it

    @property
    def member(self) -> str:
        return self.alias or self.name

    @property
    def id_member(self) -> str:
        return f"{self.member}Id"


CONDITIONS = {
    "ip": Api("IPSet", "IPSetDescriptors", "IPSetDescriptor", 10_000, "IPMatch"),
    "byte": Api("ByteMatchSet", "ByteMatchTuples", "ByteMatchTuple", 10, "ByteMatch"),
    "sql": Api(
        "SqlInjectionMatchSet", "SqlInjectionMatchTuples", "SqlInjectionMatchTuple", 10, "SqlInjectionMatch"
    ),
    "xss": Api("XssMatchSet", "XssMatchTuples", "XssMatchTuple", 10, "XssMatch"),
    "size": Api("SizeConstraintSet", "SizeConstraints", "SizeConstraint", 10, "SizeConstraint"),
    "geo": Api("GeoMatchSet", "GeoMatchConstraints", "GeoMatchConstraint", 50, "GeoMatch", quota=50),
    "regex": Api("RegexMatchSet", "RegexMatchTuples", "RegexMatchTuple", 1, "RegexMatch", quota=10),
}
RULES = {
    "regular": Api("Rule", "Predicates", "Predicate"),
    "rate_based": Api("RateBasedRule", "MatchPredicates", "Predicate", alias="Rule", quota=5),
}
PATTERN_SET = Api("RegexPatternSet", "RegexPatternStrings", "RegexPatternString", quota=5)
RULE_GROUP = Api("RuleGroup", "ActivatedRules", "ActivatedRule", quota=None)
WEB_ACL = Api("WebACL", "Rules", "ActivatedRule", quota=50)
