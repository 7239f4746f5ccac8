"""Saves the preview of a reinstall, and refuses a run that would wipe more, or install something else."""

from collections.abc import Iterator
from datetime import datetime, timezone
from pathlib import Path as File
from typing import Any

from saltinfra.core.plan import Obj, dotted
from saltinfra.core.report import Report, merged
from saltinfra.core.service import Service
from saltinfra.infra.coverage import NOT_SAVED, OTHER_ENTRY, OTHER_VALUES, whole
from saltinfra.infra.declarations import plain_entry
from saltinfra.infra.plan_file import PlanFile, SavedChange, SavedReinstall, SavedResource, as_json
from saltinfra.infra.reinstall.fleet import Candidate
from saltinfra.infra.reinstall.request import Request
from saltinfra.infra.reinstall.rollout import Preview
from saltinfra.infra.saved_plan import saved_form

_NO_VALUES: Obj = {"saved": None, "now": None}


def plan_of(preview: Preview, request: Request, profiles: dict[str, str]) -> PlanFile:
    report, parts = preview.as_data(), [it for reports in preview.parts.values() for it in reports]
    balancers = {path: kind for part in parts for path, kind in part.resources.items() if kind != "machine"}
    return PlanFile(
        created=datetime.now(timezone.utc).isoformat(timespec="seconds"),
        only=None,
        profiles=profiles,
        servers=_servers(preview),
        changes=_changes([preview.remarks, *parts]),
        resources=[
            *(_resource(candidate) for candidate in preview.parts),
            *(SavedResource(path=path, kind=kind, declaration=None) for path, kind in balancers.items()),
        ],
        reinstall=SavedReinstall(arguments=request.model_dump(exclude_defaults=True), order=preview.order),
        **{topic: as_json(report[topic]) for topic in ("drift", "undeclared", "warnings")},
    )


def refusal(preview: Preview, plan: PlanFile, file: File, test: bool) -> Obj | None:
    """The report, if the run is refused. What is done already is no difference."""
    differences, now = list(_differences(preview, plan)), _servers(preview)
    if moved := [key for key in plan.servers if key in now and now[key] != plan.servers[key]]:
        why = f"`{moved[0]}` is another server than was planned for"
    elif differences:
        why = "the machines no longer fit the saved plan"
    else:
        return None
    comment = f"nothing was written, because {why}. Plan again, and review that plan."
    report = preview.as_data()
    errors = [*report["errors"], {"path": str(file), "resource": None, "comment": comment}]
    return merged([report | {"changes": [], "errors": errors, "differences": differences}], test)


def _differences(preview: Preview, plan: PlanFile) -> Iterator[Obj]:
    declarations = {resource.path: resource.declaration for resource in plan.resources}
    wholes, paths = set(map(whole, plan.changes)), {change.path for change in plan.changes}
    for candidate, reports in preview.parts.items():
        path = candidate.item.path
        if declarations.get(path) != _resource(candidate).declaration:
            why = OTHER_ENTRY if path in declarations else NOT_SAVED
            yield {"path": dotted(path), "kind": "machine", "action": "reinstall", "why": why} | _NO_VALUES
            continue
        # Once it is released, the rest follows from its entry. Tags and weights change as the run goes on.
        for change in _changes(reports) if candidate.wipes else ():
            is_passing = change.kind == "member" or change.action in ("tag", "untag")
            if change.path not in paths or not (is_passing or whole(change) in wholes):
                what = {"path": dotted(change.path), "kind": change.kind, "action": change.action}
                why = OTHER_VALUES if change.path in paths else NOT_SAVED
                yield what | _NO_VALUES | {"why": why, "now": {"old": change.old, "new": change.new}}


def _changes(reports: list[Report]) -> list[SavedChange]:
    return [saved_form(report, change) for report in reports for change in report.changes]


def _resource(candidate: Candidate) -> SavedResource:
    """With its system id, since a hostname can pass to other hardware."""
    item = candidate.item
    declared = [item.obj["system_id"], as_json(plain_entry(item.declared, item.path, lambda *_: None))]
    return SavedResource(path=item.path, kind="machine", declaration=declared)


def _servers(preview: Preview) -> dict[str, dict[str, str]]:
    survey = preview.survey
    services: list[Service[Any] | None] = [survey.maas, *(pools.run.service for pools in survey.clouds)]
    return {service.root[0]: as_json(service.server()) for service in services if service}
