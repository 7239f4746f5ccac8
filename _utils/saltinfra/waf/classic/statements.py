"""One Classic filter as a WAFv2 statement, in the words of the `wafv2` pillar."""

from saltinfra.core.plan import Obj

BODY_BYTES = 8192  # what Classic inspects of a body; v2 inspects at least as much
LONGEST_FIELD_NAME = 64
FIELDS = {
    "uri": "uri_path",
    "query_string": "query_string",
    "method": "method",
    "all_query_args": "all_query_arguments",
    "header": "single_header",
    "single_query_arg": "single_query_argument",
}


class NoEquivalent(Exception):
    """v2 cannot express this. The message continues a sentence that starts with the object's name."""


def joined(operator: str, statements: list[Obj]) -> Obj:
    return statements[0] if len(statements) == 1 else {f"{operator}_statement": {"statements": statements}}


def filter_statement(type_: str, entry: Obj, pattern_set: str | None) -> Obj:
    """`entry` is the filter as the `waf_classic` pillar declares it."""
    inspection = {
        "field_to_match": _field(entry),
        "text_transformations": [{"priority": 0, "type": entry.get("transformation", "none").upper()}],
    }
    if type_ == "byte":
        keys = {"target_string": "search_string", "target_base64": "search_string_base64"}
        target = {keys[key]: entry[key] for key in keys if key in entry}
        position = {"positional_constraint": entry["position"].upper()}
        return {"byte_match_statement": target | position | inspection}
    if type_ == "size":
        comparison = {"comparison_operator": entry["comparison"].upper(), "size": entry["size"]}
        return {"size_constraint_statement": comparison | inspection}
    if type_ == "regex":
        return {"regex_pattern_set_reference_statement": {"name": pattern_set} | inspection}
    return {"sqli_match_statement" if type_ == "sql" else "xss_match_statement": inspection}


def _field(entry: Obj) -> Obj:
    if entry["field_to_match"] == "body":
        return {"body": {"oversize_handling": _oversize_handling(entry)}}
    name = entry.get("header") or entry.get("query_arg")
    if name and len(name) > LONGEST_FIELD_NAME:
        raise NoEquivalent(f"names a field of {len(name)} characters, and v2 takes {LONGEST_FIELD_NAME}")
    return {FIELDS[entry["field_to_match"]]: {"name": name} if name else {}}


def _oversize_handling(entry: Obj) -> str:
    """Classic measures a whole body. Of a long one, v2 knows only that it is longer than what it inspects."""
    if "size" not in entry:
        return "CONTINUE"
    if entry["size"] > BODY_BYTES:
        raise NoEquivalent(
            f"compares a body with {entry['size']:,} bytes, and v2 may see only {BODY_BYTES:,}"
        )
    return "MATCH" if entry["comparison"] in ("gt", "ge", "ne") else "NO_MATCH"
