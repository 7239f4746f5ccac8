"""What an execution function calls. Each method takes the function's `**kwargs`, for `profile` and `test`."""

from __future__ import annotations

import logging
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from salt.exceptions import CommandExecutionError

from saltinfra.boundary import regular
from saltinfra.boundary.generated import KINDS
from saltinfra.boundary.loader_file import LoaderFile
from saltinfra.boundary.result_options import ResultOptions
from saltinfra.boundary.services import MODULES, service_class
from saltinfra.boundary.signatures import published
from saltinfra.core.secrets import scrubbed

if TYPE_CHECKING:
    from saltinfra.boundary.salt_call import SaltCall

log = logging.getLogger(__name__)

Obj = dict[str, Any]
Objects = list[Obj]

P = ParamSpec("P")
R = TypeVar("R")


def validation_result(report: Obj) -> Obj:
    """What `validate` returns of a report."""
    return {key: report[key] for key in ("result", "errors", "warnings", "comment") if key in report}


@dataclass
class Guard:
    """What `Functions.guarded` knows of a call: its arguments, and whose secrets to keep out of an error."""

    kwargs: Obj
    calls: list[SaltCall] = field(default_factory=list)
    report: Obj | None = None  # for the `finished` event, where the result is more than its runs' reports

    def watch(self, call: SaltCall) -> SaltCall:
        self.calls.append(call)
        return call

    def scrubbed(self, text: str) -> str:
        return scrubbed(text, {secret for call in self.calls for secret in call.operations.secrets})


class Functions(LoaderFile):
    def __init__(self, key: str, dunders: Obj) -> None:
        """`key` is the service's pillar key, and `dunders` the loader file's `globals()`."""
        super().__init__(MODULES.get(key, key), dunders)
        self._key = key

    def publish(self, *, with_regular: bool = False) -> None:
        """Call it at the end of the file. One file of each service asks for the kinds' regular functions."""
        functions = dict(self._written_by_hand())
        for function in functions.values():
            self._complete_help(function)
        if with_regular:
            kinds = KINDS[self._module]
            functions |= regular.functions(self._module, kinds, self, self._dunders, self._common_arguments)
        for name, function in functions.items():
            self._dunders[name] = published(self._key, f"{self._module}.{name}", function)

    def apply(self, tree: Obj | None, only: Any, kwargs: Obj) -> Obj:
        with self.call(kwargs, tree) as call:
            asked = ResultOptions.of(call.arguments)
            call.expect_no_more()
            report = call.operations.converge(call.tree, call.test, call.names("only", only), asked.full)
            return asked.result(call.warn_if_empty(report), self._dunders)

    def plan(self, tree: Obj | None, only: Any, kwargs: Obj) -> Obj:
        return self.apply(tree, only, kwargs | {"test": True})

    def validate(self, tree: Obj | None, kwargs: Obj) -> Obj:
        with self.call(kwargs, tree) as call:
            call.expect_no_more()
            report = call.warn_if_empty(call.operations.validate(call.tree))
            return validation_result(report)

    def export(self, kind: Any, name: Any, kwargs: Obj) -> Obj:
        with self.call(kwargs) as call:
            call.expect_no_more()
            return call.operations.export(call.names("kind", kind), call.names("name", name))

    def list(self, noun: str, kwargs: Obj) -> Objects:
        with self.call(kwargs) as call:
            return call.operations.listing(noun, call.arguments)

    def get(self, noun: str, name: Any, kwargs: Obj) -> Obj:
        with self.call(kwargs) as call:
            return call.operations.get(noun, call.name(name), call.arguments)

    def apply_one(self, noun: str, name: Any, kwargs: Obj, is_new: bool = False) -> Obj:
        with self.call(kwargs) as call:
            return call.operations.converge_one(noun, call.name(name), call.arguments, call.test, is_new)

    def create(self, noun: str, name: Any, kwargs: Obj) -> Obj:
        return self.apply_one(noun, name, kwargs, is_new=True)

    def update(self, noun: str, name: Any, kwargs: Obj) -> Obj:
        return self.apply_one(noun, name, kwargs | {"existing": True})

    def delete(self, noun: str, name: Any, kwargs: Obj) -> Obj:
        return self.apply_one(noun, name, kwargs | {"absent": True})

    def query(self, function: Callable[..., R], kwargs: Obj, /, **arguments: Any) -> R:
        """The result of the library's `function(service, **arguments)`, which writes nothing."""
        with self.call(kwargs | arguments) as call:
            result: R = call.operations.query(function, call.arguments)
            return result

    def act(
        self, function: Callable[..., Any], kwargs: Obj, /, *, with_tree: bool = False, **arguments: Any
    ) -> Obj:
        """The report of the plan that the library's `function(service, **arguments)` yields."""
        with self.call(kwargs | arguments) as call:
            return call.operations.act(function, call.arguments, call.test, call.tree if with_tree else {})

    def delegate(
        self,
        function: Callable[Concatenate[SaltCall, P], R],
        kwargs: Obj,
        /,
        *args: P.args,
        **named: P.kwargs,
    ) -> R:
        """The result of the library's `function(call, *args)`, for what the methods above do not fit."""
        with self.call(kwargs) as call:
            call.check(args)
            return function(call, *args, **named)

    @contextmanager
    def call(self, kwargs: Obj, tree: Obj | None = None) -> Iterator[SaltCall]:
        service = service_class(self._key)
        from saltinfra.boundary.salt_call import SaltCall

        with self.guarded(kwargs) as guard:
            yield guard.watch(SaltCall(self._key, service, self._dunders, guard.kwargs, tree))

    @contextmanager
    def guarded(self, kwargs: Obj) -> Iterator[Guard]:
        """Whatever fails inside reaches the user as a message, with a non-zero exit and no traceback."""
        from saltinfra.boundary.progress import Followers
        from saltinfra.boundary.salt_call import INTERRUPTION
        from saltinfra.core.errors import InfraError
        from saltinfra.core.interruption import Interruption

        # As Salt's states do, this heeds `test: True` in the pillar, the grains or the master's config.
        if (
            kwargs.get("test") is None
            and self._dunders["__salt__"]["config.get"]("test", omit_opts=True) is True
        ):
            kwargs = kwargs | {"test": True}
        interruption = self._dunders["__context__"].setdefault(INTERRUPTION, Interruption())
        guard, followers = Guard(kwargs), Followers(self._dunders, kwargs)
        message: str | None = "Salt ended the call"
        try:
            followers.start()
            with interruption.watching():
                yield guard
        except Exception as error:
            if not isinstance(error, InfraError):
                log.debug("%s", guard.scrubbed(traceback.format_exc()))
            message = guard.scrubbed(str(InfraError.of(error)))
        else:
            message = None
            return
        finally:
            followers.finish(guard.report, message, bool(interruption.signal))
            # After a signal, a function that is the whole job returns its report. Within a state run,
            # the signal is passed on, so that Salt stops the run.
            if interruption.signal and "__pub_fun" not in kwargs:
                interruption.pass_on()
        # Raised out here, so that Salt's log of it does not show the unscrubbed cause.
        raise CommandExecutionError(message) from None
