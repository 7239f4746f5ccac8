"""What Salt hands to the outputter, as lines."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from saltinfra.boundary.plan_output import changes, remarks
from saltinfra.boundary.plan_output.names import Names
from saltinfra.boundary.plan_output.objects import Affected, Effect, Obj, affected_by
from saltinfra.boundary.plan_output.text import Line, counted, indented, inline, prose, spread, word

_NOTE = {"path", "comment"}
_RECORD_KEYS = {
    "changes": {"path", "kind", "action", "old", "new"},
    "order": {"turn", "machine", "why", "wipes"},
    "reinstalled": {"machine"},
    "differences": {"path", "kind", "action", "why"},
    **dict.fromkeys(("drift", "undeclared", "warnings", "errors"), _NOTE),
}
_FAILURES = {"drift": "drift that an apply leaves alone", "undeclared": "undeclared objects"}


def render(data: Any) -> list[Line]:
    """`data` maps each minion to what it returned. `salt-call` has only `local`, which needs no heading."""
    if not isinstance(data, dict) or _is_report(data):
        return _returned(data)
    if list(data) == ["local"]:
        return _returned(data["local"])
    return _joined([Line(f"{word(minion)}:", "CYAN"), *indented(_returned(data[minion]))] for minion in data)


def _returned(value: Any) -> list[Line]:
    if _is_report(value):
        return _report(value)
    if isinstance(value, str):  # most often an error, so the bar keeps it from passing for a plan
        return [Line(f"| {prose(row)}".rstrip()) for row in value.split("\n")]
    if isinstance(value, dict) and value:
        return [line for key, item in value.items() for line in spread(word(key), item)]
    if isinstance(value, list) and value:
        return [line for item in value for line in _returned(item if isinstance(item, str) else inline(item))]
    return [Line(inline(value))]


def _is_report(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and {"result", "errors", "warnings"} <= value.keys()
        and all(
            isinstance(records := value.get(topic, []), list)
            and all(isinstance(record, dict) and keys <= record.keys() for record in records)
            for topic, keys in _RECORD_KEYS.items()
        )
    )


def _report(report: Obj) -> list[Line]:
    names, full = Names(report.get("resources", {})), bool(report.get("full"))
    objects = affected_by(report.get("changes", []))
    destructive = changes.destructive(objects, names, full)
    warning = "Deletes, replaces or wipes:" if report.get("test") else "Deleted, replaced or wiped:"
    parts = [
        _order(report.get("order", [])),
        [Line(warning, "LIGHT_RED"), *destructive] if destructive else [],
        *changes.constructive(objects, names, full),
    ]
    for topic, heading, colour, lines in (
        ("drift", "Differs from the pillar, and is left alone", "MAGENTA", remarks.drift),
        ("undeclared", "Undeclared, and kept", "CYAN", remarks.undeclared),
        (
            "warnings",
            "Warning" if len(report["warnings"]) == 1 else "Warnings",
            "LIGHT_YELLOW",
            remarks.messages,
        ),
        ("differences", "Differs from the saved plan", "LIGHT_RED", remarks.differences),
        ("errors", "Error" if len(report["errors"]) == 1 else "Errors", "LIGHT_RED", remarks.messages),
    ):
        parts.append(remarks.part(heading, colour, lines(report.get(topic, []), names, full)))
    if hostnames := [word(it["machine"]) for it in report.get("reinstalled", [])]:
        parts.append([Line(f"{len(hostnames):,} reinstalled: {', '.join(hostnames)}", "GREEN")])
    if report.get("saved"):
        parts.append(remarks.saved_plan(report["saved"], names, full))
    return _joined([*parts, [Line(_summary(report, objects), "LIGHT_RED" if report["errors"] else "")]])


def _order(order: list[Obj]) -> list[Line]:
    """Of a reinstall. Machines of the same turn are out together."""
    lines = []
    for it in order:
        wipes = f"; wipes {', '.join(map(word, it['wipes']))}" if it["wipes"] else ""
        lines.append(Line(f"{inline(it['turn'])}. {word(it['machine'])}: {prose(it['why'])}{wipes}"))
    return [Line("Reinstalls, in this order:", "LIGHT_RED"), *indented(lines)] if lines else []


def _summary(report: Obj, objects: list[Affected]) -> str:
    errors = counted(len(report["errors"]), "error") if report["errors"] else ""
    if "changes" not in report:
        return f"The pillar is not valid: {errors}" if errors else "The pillar is valid"
    if differences := report.get("differences"):  # found in mid-run, they may follow some writes
        verdict = f"Refused: {counted(len(differences), 'difference')} from the saved plan"
        return f"{verdict}; {', '.join(_counts(report, objects)) or 'nothing was changed'}"
    counts = ", ".join(_counts(report, objects))
    if errors:
        verdict = f"The plan is incomplete: {errors}" if report.get("test") else f"Failed: {errors}"
        return f"{verdict}; {counts}" if counts else verdict
    verdicts = []
    if report.get("test") and "done_already" in report:  # only a saved plan that fits gives this count
        verdicts.append("the saved plan would be accepted")
    if failures := [text for topic, text in _FAILURES.items() if topic in report.get("failed_on", ())]:
        verdicts.append(f"fails on {' and on '.join(failures)}")
    nothing = "nothing to change" if report.get("test") else "nothing was changed"
    summary = "; ".join([*verdicts, counts or nothing])
    return summary[0].upper() + summary[1:]


def _counts(report: Obj, objects: list[Affected]) -> list[str]:
    counts = Counter(each.effect for each in objects)
    texts = [
        f"{counts[effect]:,} to {effect.verb}" if report.get("test") else f"{counts[effect]:,} {effect.past}"
        for effect in Effect
        if counts[effect]
    ]
    if done := report.get("done_already"):
        # It counts writes, of which one object can have several.
        none = "0 to change" if report.get("test") else "0 changed"
        texts = [*(texts or [none]), f"{counted(done, 'saved write')} done already"]
    return texts


def _joined(parts: Iterable[list[Line]]) -> list[Line]:
    """With an empty line between the parts."""
    return [line for part in parts if part for line in (Line(), *part)][1:]
