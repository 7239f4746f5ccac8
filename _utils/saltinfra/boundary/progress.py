"""Decides who follows a call while it runs: the terminal of `salt-call`, Salt's event bus, or nobody."""

from __future__ import annotations

import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from saltinfra.boundary.plan_output.text import prose
from saltinfra.boundary.services import MODULES
from saltinfra.boundary.signatures import FUNCTION
from saltinfra.core.errors import InfraError
from saltinfra.core.messages import did_you_mean
from saltinfra.core.plan import Obj
from saltinfra.core.progress import Listener, Progress, Update
from saltinfra.core.reading import canonical, flag
from saltinfra.core.report import merged

if TYPE_CHECKING:
    from saltinfra.boundary.events import Events

PROGRESS = "saltinfra.progress"  # in `__context__`, while a call is followed

# The functions that only read, and so have no `finished` event. A call can fail before it shows whether it
# would write, so this goes by name. Any other function counts as one that writes.
READS = re.compile(
    r"\w+\.((list|get|is|check|export)(_\w+)?|plan|show|validate|statistics|status_tree|sampled_requests"
    r"|why_blocked|inventory|machine_log"
    r"|machine_events|machine_power_state|machines_status|rack_list_boot_imgs|boot_resources_is_importing)"
)


class Followers:
    """Those of one call. `start` puts a `Progress` in `__context__`, from where each service gets it."""

    def __init__(self, dunders: Mapping[str, Any], kwargs: Obj) -> None:
        self._dunders, self._kwargs = dunders, kwargs
        self._function: str = kwargs.get(FUNCTION, "")
        self._outer = dunders["__context__"].get(PROGRESS)  # of a call that this one is nested in
        self._progress = Progress([])
        self._events: Events | None = None

    def start(self) -> None:
        options = self._dunders["__opts__"]
        wants_events = _wants_events(options)
        listeners: list[Listener] = []
        if not self._is_preview():
            if options.get("__cli") == "salt-call" and sys.stderr and sys.stderr.isatty():
                listeners.append(_print)
            if wants_events:
                from saltinfra.boundary.events import Events

                self._events = Events(self._dunders, self._function, self._kwargs.get("profile"))
                listeners.append(self._events)
        self._progress = Progress(listeners)
        self._dunders["__context__"][PROGRESS] = self._progress if listeners else None

    def finish(self, result: Obj | None, failure: str | None, interrupted: bool) -> None:
        """Without `result`, the runs' reports are used. `failure` is an exception's scrubbed message."""
        self._dunders["__context__"][PROGRESS] = self._outer
        if self._events is None or (READS.fullmatch(self._function) and not self._progress.reports):
            return
        reports = [result] if result else [report() for report in self._progress.reports]
        whole = merged(reports, test=False)
        errors = whole["errors"]
        # An old function raises its report's errors, which would then be listed twice.
        if failure and not any(error["comment"] in failure for error in errors):
            errors.append({"path": "", "comment": failure})
        self._events.finish(whole["changes"], errors, interrupted)

    def _is_preview(self) -> bool:
        test = self._kwargs.get("test")
        with suppress(InfraError):  # the call itself refuses a value that is neither true nor false
            return bool(self._dunders["__opts__"].get("test")) if test is None else flag("test", test)
        return False


def _wants_events(options: Mapping[Any, Any]) -> bool:
    """Reads `infra` from the minion's config alone, so that a pillar cannot turn an audit log off."""
    section = options.get("infra")
    if not isinstance(section, Mapping | None):
        raise InfraError("`infra` in the minion's config should be a mapping, as in `infra: {events: true}`")
    flat = {key[len("infra.") :]: options[key] for key in options if str(key).startswith("infra.")}
    settings = {canonical(key): value for key, value in {**(section or {}), **flat}.items()}
    for key in settings:
        if key != "events":
            hint = did_you_mean(key, ["events"]) or "; its only key is `events`"
            raise InfraError(f"`infra` in the minion's config has the unknown key `{key}`{hint}")
    try:
        return flag("infra:events", settings.get("events", False))
    except InfraError as error:
        raise InfraError(f"in the minion's config, {error}") from None


def _print(update: Update) -> None:
    """Writes one whole line at a time, so that the services' threads and Salt's log can share stderr."""
    is_of_profile = update.topic == "waits" and update.data["path"] not in MODULES
    line = prose(f"{update.data['path']}: {update.line}" if is_of_profile else update.line)
    with suppress(OSError, ValueError):  # the run goes on when its terminal has gone
        sys.stderr.write(f"{line}\n")
