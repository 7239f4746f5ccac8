"""From a report to the result of a Salt state."""

from collections import Counter, defaultdict
from typing import Any

from saltinfra.core.messages import NOTHING_DECLARED, UNKNOWN, some

Obj = dict[str, Any]

TOPICS = ("changes", "drift", "undeclared", "warnings", "errors")
HEADINGS = {"errors": "Failed", "drift": "Differs, and is left alone", "warnings": "Warning"}
MOST_IN_SUMMARY, MOST_IN_FULL = 5, 200


def failure(message: str) -> Obj:
    error = {"path": "", "resource": None, "comment": message}
    return {topic: [] for topic in TOPICS} | {"errors": [error], "test": False, "resources": {}}


def of_one(name: Any, report: Obj) -> Obj:
    """The result of a state for one resource."""
    base, errors = report.get("path") or next(iter(report["resources"]), ""), report["errors"]
    if report["test"] and errors and all(error.get("missing") for error in errors):
        # A preview cannot see what the states before this one will have created.
        lacks = "; ".join(error["comment"] for error in errors)
        comment = f"Cannot be planned yet: {lacks}. This fails unless an earlier state creates it."
        declared = {"name": name} | report.get("declared", {})
        changes = {key: {"old": UNKNOWN, "new": value} for key, value in declared.items()}
        return {"name": name, "result": None, "changes": changes, "comment": comment}
    if report["test"] and report.get("awaited") and not errors:
        comment = f"Would wait for {some(report['awaited'], 20)}."
        return {"name": name, "result": None, "changes": {}, "comment": comment}
    return {"name": name, **_outcome(report, base)}


def of_tree(module: str, name: str, report: Obj) -> Obj:
    parts: dict[str | None, Obj] = defaultdict(
        lambda: {topic: [] for topic in TOPICS} | {"test": report["test"]}
    )
    for topic in TOPICS:
        for record in report[topic]:
            parts[record["resource"]][topic].append(record)
    sub_results = []
    for path, kind in report["resources"].items():
        own_actions = [change["action"] for change in parts[path]["changes"] if change["path"] == path]
        function = f"{kind}_absent" if own_actions == ["delete"] else f"{kind}_present"
        function = "managed" if module == "infra" else function  # it has no state for one resource
        low = {"state": module, "__id__": path, "name": path, "fun": function}
        sub_results.append({"name": path, "low": low, **_outcome(parts[path], path)})

    by_action = defaultdict(list)
    for change in report["changes"]:
        by_action[change["action"]].append(change["path"])
    changes = {action: f"{len(paths)}: {some(paths, MOST_IN_SUMMARY)}" for action, paths in by_action.items()}
    changed = sum(bool(sub["changes"]) for sub in sub_results)
    failed = sum(sub["result"] is False for sub in sub_results)
    if sub_results:
        tense = "to change" if report["test"] else "changed"
        lines = [f"Resources: {len(sub_results)}, {tense}: {changed}, failed: {failed}."]
    else:
        lines = ["Nothing was changed." if report["errors"] else "Nothing is declared."]
    # What belongs to no resource, such as bad input, has no sub-result, so it is shown here in full.
    news = [warning for warning in parts[None]["warnings"] if warning["comment"] != NOTHING_DECLARED]
    lines += _remarks(parts[None] | {"warnings": news}, "", MOST_IN_FULL)
    lines += _remarks(
        {topic: [r for r in report[topic] if r["resource"]] for topic in TOPICS}, "", MOST_IN_SUMMARY
    )
    summary = {"result": _result(report), "changes": changes, "comment": "\n".join(lines)}
    return {"name": name, **summary, "sub_state_run": sub_results}


def _outcome(report: Obj, base: str) -> Obj:
    counts = Counter(f"{change['action']} {change['kind'].replace('_', ' ')}" for change in report["changes"])
    actions = ", ".join(action if count == 1 else f"{action} ({count})" for action, count in counts.items())
    if actions:
        lines = [f"Would {actions}." if report["test"] else f"Done: {actions}."]
    else:
        lines = [] if report["errors"] or report["drift"] else ["Already as declared."]
    comment = "\n".join(lines + _remarks(report, base, MOST_IN_FULL))
    return {"result": _result(report), "changes": _old_and_new(report["changes"], base), "comment": comment}


def _result(report: Obj) -> bool | None:
    if report["errors"]:
        return False
    return None if report["test"] and report["changes"] else True


def _old_and_new(changes: list[Obj], base: str) -> Obj:
    """Keyed by the path within `base`: a field, or a whole child that comes or goes."""
    found: Obj = {}
    for change in changes:
        within, old, new = _within(change["path"], base), change["old"], change["new"]
        if within and (old is None or new is None):
            pairs = {within: (old, new)}
        else:
            old, new, prefix = old or {}, new or {}, f"{within}:" if within else ""
            pairs = {f"{prefix}{key}": (old.get(key), new.get(key)) for key in old | new}
        pairs = pairs or {within or change["kind"]: (None, change["action"])}
        for key, (before, after) in pairs.items():
            found.setdefault(key, {"old": before})["new"] = after
    return found


def _remarks(report: Obj, base: str, most: int) -> list[str]:
    lines = []
    for topic, heading in HEADINGS.items():
        for record in report[topic][:most]:
            values = f" ({record['old']} on the server, {record['new']} declared)" if "old" in record else ""
            lines.append(
                ": ".join(filter(None, [heading, _within(record["path"], base), record["comment"] + values]))
            )
        if len(report[topic]) > most:
            lines.append(f"{heading}: and {len(report[topic]) - most} more")
    if report["undeclared"]:
        lines.append(
            f"Undeclared, and kept: {some((_within(r['path'], base) for r in report['undeclared']), 10)}"
        )
    return lines


def _within(path: str, base: str) -> str:
    return "" if path == base else path.removeprefix(f"{base}:")
