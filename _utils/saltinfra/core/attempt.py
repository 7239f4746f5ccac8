"""One step, from its write to its end, and what follows a write that fails."""

import logging
from collections.abc import Generator
from math import inf

from saltinfra.core import clock
from saltinfra.core.errors import IN_DOUBT, InfraError
from saltinfra.core.plan import Event, Events, Failed, Step, dotted
from saltinfra.core.wait import Pause, Wait

log = logging.getLogger(__name__)

Work = Generator[Event, None, None]


def carry_out(step: Step, wait_timeout: float) -> Work:
    if step.write:
        try:
            step.write()
        except InfraError as error:
            if step.again is None or not error.failure.policy.read_again:
                raise
            yield from _recover(step, step.again(), error, step.timeout or wait_timeout)
            return
        yield from step.changes
    if step.then:
        yield from step.then()


def _recover(step: Step, again: Events, error: InfraError, timeout: float) -> Work:
    """Read again, report what the failed write did all the same, and go on with what is left."""
    failure = error.failure
    first_failure = clock.now() if step.first_failure is None else step.first_failure
    log.info("%s: reading again after a failed write", dotted(step.path))
    left: list[Event] = []
    try:
        if failure.is_passing:
            yield Pause(clock.backoff(step.tries, error.retry_after))
        for event in again:
            if isinstance(event, Wait | Pause):
                yield event
            else:
                left.append(event)
        for event in left:
            if isinstance(event, Failed):
                raise event.error
    except InfraError as second:
        doubt = f"; {IN_DOUBT}" if failure.may_have_written else ""
        raise InfraError(f"{error}{doubt}. Then: {second}", code=second.code) from second

    steps = [event for event in left if isinstance(event, Step)]
    undone = {(change.path, change.action) for later in steps for change in later.changes}
    done = [change for change in step.changes if (change.path, change.action) not in undone]
    if failure.may_have_written:
        yield from done
    if len(done) < len(step.changes) or (steps and not step.changes):
        repeats, timeout = failure.policy.repeats, min(timeout, failure.policy.seconds)
        if repeats == inf and clock.now() - first_failure >= timeout:
            raise InfraError(f"timed out after {timeout:g} s waiting to be accepted: {error}", code="timeout")
        if step.tries >= repeats:
            raise InfraError(f"gave up after {step.tries + 1} tries: {error}") if repeats else error
    for later in steps:
        later.tries, later.first_failure = step.tries + 1, first_failure
    yield from left
    if failure.may_have_written and not steps and step.then:
        yield from step.then()
