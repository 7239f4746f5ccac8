"""Saves a site's plan, and holds an apply to it. The apply plans again, and compares the two."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timezone
from functools import cache
from pathlib import Path as File
from typing import Any

from saltinfra.core.errors import InfraError
from saltinfra.core.messages import some
from saltinfra.core.plan import Change, Note, Obj, Path, Step, dotted
from saltinfra.core.report import Report, merged, shown_values
from saltinfra.core.secrets import HIDDEN
from saltinfra.infra.coverage import NOT_SAVED, OTHER_ENTRY, Coverage, fits, has_secret, has_unknown, whole
from saltinfra.infra.plan_file import PlanFile, SavedChange, SavedResource, as_json
from saltinfra.infra.sections import Section
from saltinfra.infra.site import Site

NOT_DONE = "is neither done nor pending"
REACHES_FURTHER = "would do more than the saved plan says"


def plan_of(site: Site, only: list[str] | None, profiles: dict[str, str]) -> PlanFile:
    """The plan that `site.preview` has made."""
    changes, resources = [], []
    changing = [section for section in site.sections.values() if section.preview.changes]
    for section in changing:
        by_resource = defaultdict(list)
        for change in _pending(section):
            changes.append(change)
            by_resource[change.resource].append(change)
        kinds = {_hidden(path): (path, kind) for path, kind in section.preview.resources.items()}
        for resource, own in by_resource.items():
            path, kind = kinds.get(resource, (resource, own[0].kind))
            resources.append(
                SavedResource(path=resource, kind=kind, declaration=_declared(section, path, own))
            )
    servers = site.side_by_side(lambda section: (section.key, as_json(section.service.server())), changing)
    report = site.previewed(full=False)
    return PlanFile(
        created=datetime.now(timezone.utc).isoformat(timespec="seconds"),
        only=as_json(only),
        profiles=profiles,
        servers=dict(servers),
        changes=changes,
        resources=resources,
        **{topic: as_json(report[topic]) for topic in ("drift", "undeclared", "warnings")},
    )


def summary(plan: PlanFile, file: File) -> Obj:
    """What a reviewer has to know about the file: where it applies, and what it cannot bind by value."""
    unknown = [it.covers or it.path for it in plan.changes if it.covers or has_unknown(it.new)]
    secrets = [it.path for it in plan.changes if has_secret(it.new)]
    return {
        "file": str(file),
        "created": plan.created,
        "servers": plan.servers,
        "known_after_run": list(dict.fromkeys(map(dotted, unknown))),
        "secrets": list(dict.fromkeys(map(dotted, secrets))),
    }


def as_report(plan: PlanFile, file: File) -> Obj:
    changes = [
        {"path": dotted(it.path), "resource": dotted(it.resource), "kind": it.kind, "action": it.action}
        | _values(it)
        for it in plan.changes
    ]
    remarks = {"drift": plan.drift, "undeclared": plan.undeclared, "warnings": plan.warnings, "errors": []}
    resources = {dotted(resource.path): resource.kind for resource in plan.resources}
    report = merged([{"changes": changes, "resources": resources, **remarks}], test=True)
    order = {"order": plan.reinstall.order} if plan.reinstall else {}
    return report | order | {"saved": summary(plan, file)}


class HeldApply:
    """An apply of a previewed site that makes no change but those of a saved plan."""

    def __init__(self, site: Site, plan: PlanFile, file: File, full: bool) -> None:
        self._site, self._plan, self._file, self._full = site, plan, file, full
        self._saved: dict[Path, list[SavedChange]] = defaultdict(list)  # by resource
        for change in plan.changes:
            self._saved[change.resource].append(change)
        self._declarations = {resource.path: resource.declaration for resource in plan.resources}
        self._is_declared_alike = cache(self._compare_declaration)
        sections = site.sections.values()
        awaited = {it.covers for section in sections for it in section.preview.changes if it.covers}
        passing_tags = {section.key: section.service.passing_tags for section in sections}
        self._coverage = Coverage(plan.changes, self._is_declared_alike, awaited, passing_tags)
        self._first_previews = {section.key: section.preview for section in sections}
        self._changed = {dotted(change.path) for change in plan.changes}
        self._warned: dict[str, set[str]] = {}  # by path, the words of its warnings
        for warning in plan.warnings:
            self._warned.setdefault(str(warning.get("path")), set()).update(_words(warning))

    def run(self, test: bool) -> Obj:
        preview = self._site.previewed(self._full)
        if preview["errors"]:
            return self._refusal(preview, [], "the site cannot be planned now", test)
        if moved := list(self._other_servers()):
            return self._refusal(preview, [], "; ".join(moved), test)
        pending = [change for section in self._site.sections.values() for change in _pending(section)]
        gone = self._no_longer_due(pending)
        if differences := [*self._uncovered(pending, preview, bool(gone)), *self._undone(gone)]:
            return self._refusal(preview, differences, _what_differs(differences), test)
        done = {"done_already": len(gone)}
        return (preview if test else self._site.apply(self._full, self._carry_out)) | done

    def _carry_out(self, section: Section) -> Obj:
        """A section that has waited for another was planned anew, so it is compared again."""
        if section.preview is not self._first_previews[section.key]:
            pending, report = _pending(section), section.preview.as_data(self._full)
            if differences := list(self._uncovered(pending, report, bool(self._no_longer_due(pending)))):
                return self._refusal(report, differences, _what_differs(differences), False, section.key)

        def permit(steps: Sequence[Step]) -> None:
            for step in steps:
                # A write without a change, such as taking a mark away, belongs to another at its path.
                path = dotted(step.path)
                if step.write and not (step.changes or path in self._changed):
                    raise InfraError(
                        f"stopped, because a write for `{path}` became due and {NOT_SAVED}; plan again"
                    )
                for change in step.changes:
                    if why := self._coverage.objection(saved_form(section.preview, change), has_begun=True):
                        what = f"{change.action} {change.kind.replace('_', ' ')} {dotted(change.path)}"
                        raise InfraError(f"stopped, because `{what}` became due and {why}; plan again")

        return section.apply(permit).as_data(self._full)

    def _other_servers(self) -> Iterator[str]:
        sections = [section for key, section in self._site.sections.items() if key in self._plan.servers]
        servers = self._site.side_by_side(lambda section: as_json(section.service.server()), sections)
        for section, now in zip(sections, servers, strict=True):
            saved = self._plan.servers[section.key]
            for name in (name for name in saved | now if saved.get(name) != now.get(name)):
                yield f"the {name} of `{section.key}` is {now.get(name)}, not {saved.get(name)} as planned"

    def _no_longer_due(self, pending: list[SavedChange]) -> list[SavedChange]:
        """The saved changes that are not pending as they stand, nor in part."""
        due = set(map(whole, pending))
        in_part = {_identity(change) for change in pending if not self._coverage.has(change)}
        return [it for it in self._plan.changes if whole(it) not in due and _identity(it) not in in_part]

    def _uncovered(self, pending: list[SavedChange], preview: Obj, has_begun: bool) -> Iterator[Obj]:
        # What a server does along with a write, such as deleting a subnet's ranges, is told in a warning.
        # Its words are compared, because a half-done apply leaves fewer objects for it to name.
        further = {
            warning["path"]: f"{REACHES_FURTHER}: {warning['comment']}"
            for warning in preview["warnings"]
            if not _words(warning) <= self._warned.get(warning["path"], set())
        }
        for change in pending:
            why = self._coverage.objection(change, has_begun)
            is_whole_update = change.action == "update" and self._coverage.has(change)
            is_renumbered = has_begun and has_unknown(change.midway)
            if not (why or is_renumbered) and (change.action == "delete" or is_whole_update):
                why = further.get(dotted(change.path))
            if why:
                yield _difference(change, why, self._coverage.counterpart(change), change)

    def _undone(self, gone: list[SavedChange]) -> Iterator[Obj]:
        """Where an entry is the same and the run would not write it, the server is as declared, or drifts."""
        drift = defaultdict(list)
        for section in self._site.sections.values():
            for note in section.preview.notes("drift"):
                drift[_hidden(section.preview.resource_of(note.path) or note.path)].append(note)
        for change in gone:
            notes = [
                note for note in drift[change.resource] or drift[change.path] if _leaves_undone(note, change)
            ]
            if notes:
                yield _difference(change, f"{NOT_DONE}: {notes[0].comment}", change, None)
            elif not self._is_declared_alike(change.resource):
                yield _difference(change, f"{NOT_DONE}: it {OTHER_ENTRY}", change, None)

    def _compare_declaration(self, resource: Path) -> bool:
        section = self._site.sections.get(resource[0])
        if section is None or resource not in self._declarations:
            return False
        with_passwords = section.preview.resources if any(HIDDEN in key for key in resource) else ()
        path = next((path for path in with_passwords if _hidden(path) == resource), resource)
        return fits(self._declarations[resource], _declared(section, path, self._saved[resource]))

    def _refusal(self, preview: Obj, differences: list[Obj], why: str, test: bool, key: str = "") -> Obj:
        what = f"nothing was written under `{key}`" if key else "nothing was written"
        cure = "Plan again, and review that plan."
        if preview["errors"] and not differences:
            cure = "Once that is put right, the same file can be applied."
        comment = f"{what}, because {why}. {cure}"
        error = {"path": str(self._file), "resource": None, "comment": comment}
        errors = [*preview["errors"], error]
        return merged([preview | {"changes": [], "errors": errors, "differences": differences}], test)


def _pending(section: Section) -> list[SavedChange]:
    return [saved_form(section.preview, change) for change in section.preview.changes]


def saved_form(preview: Report, change: Change) -> SavedChange:
    """What only the report shows, such as the children that go with a load balancer, is bound as well."""
    shown = as_json(shown_values(change, full=True))
    old, new = (
        (said or {}) | as_json(held or {}) for said, held in zip(shown, (change.old, change.new), strict=True)
    )
    return SavedChange.model_construct(
        path=_hidden(change.path),
        resource=_hidden(preview.resource_of(change.path) or change.path),
        kind=change.kind,
        action=change.action,
        old=old,
        new=new,
        covers=change.covers and _hidden(change.covers),
        spares=list(change.spares),
        undoes_configuration=change.undoes_configuration,
        midway={key: as_json(values) for key, values in change.midway.items() if values},
        shown=None if shown == [old, new] else tuple(shown),
    )


def _declared(section: Section, resource: Path, changes: list[SavedChange]) -> Any:
    """A key whose change is hidden is hidden here too, since only its name makes a MAAS setting secret."""
    declaration = as_json(section.declaration(resource))
    own = [change for change in changes if change.path == change.resource]
    hidden = {key for change in own for key, value in change.new.items() if value == HIDDEN}
    if isinstance(declaration, list) and isinstance(entry := declaration[-1], dict):
        declaration[-1] = entry | dict.fromkeys(hidden & entry.keys(), HIDDEN)
    return declaration


def _leaves_undone(drift: Note, change: SavedChange) -> bool:
    path = _hidden(drift.path)
    if change.covers and path[: len(change.covers)] == change.covers:
        return True
    if path[: len(change.path)] != change.path[: len(path)]:
        return False
    if not drift.new:
        return len(path) <= len(change.path)
    return path == change.path and any(
        fits(change.new.get(key), it) for key, it in as_json(drift.new).items()
    )


def _hidden(path: Path) -> Path:
    return tuple(as_json(path)) if any("@" in key for key in path) else path


def _identity(change: SavedChange) -> tuple[Path, str, str]:
    return change.path, change.kind, change.action


def _words(warning: Obj) -> set[str]:
    return set(re.findall(r"[^\s,;]+", str(warning.get("comment"))))


def _values(change: SavedChange) -> Obj:
    old, new = change.shown or (change.old, change.new)
    return {"old": old, "new": new}


def _difference(change: SavedChange, why: str, saved: SavedChange | None, now: SavedChange | None) -> Obj:
    what = {"path": dotted(change.path), "kind": change.kind, "action": change.action, "why": why}
    return what | {"saved": saved and _values(saved), "now": now and _values(now)}


def _what_differs(differences: list[Obj]) -> str:
    return (
        f"the site no longer fits the saved plan at {some(dict.fromkeys(it['path'] for it in differences))}"
    )
