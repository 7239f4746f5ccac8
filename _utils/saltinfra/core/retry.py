"""One step, from its write to its end, and what follows a write that fails."""

import logging
from collections.abc import Generator
from math import inf

from saltinfra.core import clock
from saltinfra.core.bundles import failures_in, remarks_in, steps_in
from saltinfra.core.errors import IN_DOUBT, InfraError
from saltinfra.core.plan import Bundle, Event, Retry, Step, dotted
from saltinfra.core.wait import Pause

log = logging.getLogger(__name__)

MOST_TURNS = 8  # bounds the writes to an object that keeps appearing and vanishing

Work = Generator[Event, None, None]


def carry_out(step: Step, retry: Retry | None, timeout: float, advice: str) -> Work:
    """`advice` says how to raise `timeout`, if the user can."""
    if step.write:
        try:
            step.write()
        except InfraError as error:
            if retry is None or not error.failure.policy.read_again:
                raise
            yield from _recover(step, retry, error, timeout, advice)
            return
        yield from step.changes
    if step.then:
        yield from step.then()


def _recover(step: Step, retry: Retry, error: InfraError, timeout: float, advice: str) -> Work:
    """Read again, report what the failed write did all the same, and go on with what is left."""
    failure = error.failure
    first_failure = clock.now() if retry.first_failure is None else retry.first_failure
    log.info("%s: reading again after a failed write", dotted(step.path))
    try:
        if failure.is_passing:
            yield Pause(clock.backoff(retry.failures, error.retry_after))
        yield from retry.read_again() or ()
        events = list(retry.plan())
        for failed in failures_in(events):
            raise failed.error
    except InfraError as second:
        doubt = f"; {IN_DOUBT}" if failure.may_have_written else ""
        raise InfraError(f"{error}{doubt}. Then: {second}", code=second.code) from second

    others = retry.planned - {step.identity}
    steps = [later for later in steps_in(events) if later.identity not in others]
    undone = {(change.path, change.action) for later in steps for change in later.changes}
    done = [change for change in step.changes if (change.path, change.action) not in undone]
    if failure.may_have_written:
        yield from done
    is_repeat = len(done) < len(step.changes) or bool(steps and not step.changes)
    if is_repeat:
        repeats, timeout = failure.policy.repeats, min(timeout, failure.policy.seconds)
        if repeats == inf and clock.now() - first_failure >= timeout:
            message = f"timed out after {timeout:g} s waiting to be accepted: {error}"
            if advice and timeout < failure.policy.seconds:
                message = message.removesuffix(".") + advice
            raise InfraError(message, code="timeout")
        if retry.failures >= repeats:
            raise InfraError(f"gave up after {retry.failures + 1} tries: {error}") if repeats else error
    elif steps and retry.turns >= MOST_TURNS:
        raise InfraError(f"gave up after {retry.failures + 1} tries: {error}")
    if steps:
        planned = others | {later.identity for later in steps}
        failures, turns = retry.failures + 1, retry.turns + (not is_repeat)
        next_try = Retry(retry.plan, retry.read_again, planned, others, failures, turns, first_failure)
        yield Bundle(events, retry=next_try)
        return
    yield from remarks_in(events)
    if failure.may_have_written and step.then:
        yield from step.then()
