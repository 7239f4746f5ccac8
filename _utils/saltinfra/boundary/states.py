"""What a state calls: an execution function, through `__salt__`, whose report becomes the state's result."""

import logging
from typing import Any

from salt.exceptions import CommandExecutionError

from saltinfra.boundary import regular, results
from saltinfra.boundary.generated import KINDS
from saltinfra.boundary.loader_file import LoaderFile

log = logging.getLogger(__name__)

Obj = dict[str, Any]

# Jinja that renders to nothing leaves null. For these arguments that does more than was meant, so it is
# warned of.
WHEN_NULL = {
    "profile": "the default server is used",
    "only": "the whole tree is applied",
    "tree": "the pillar's tree is applied",
    "test": "it does not make this a preview",
}


class States(LoaderFile):
    def publish(self, *, with_regular: bool = False) -> None:
        """Call it at the end of the file. One file of each service asks for the kinds' regular states."""
        for _, state in self._written_by_hand():
            self._complete_help(state)
        if with_regular:
            self._dunders.update(
                regular.states(KINDS[self._module], self, self._dunders, self._common_arguments)
            )

    def managed(self, name: str, kwargs: Obj, function: str = "apply") -> Obj:
        """A summary, and one sub-result for each top-level resource."""
        return results.of_tree(self._module, name, self.report(function, kwargs))

    def present(self, noun: str, name: Any, kwargs: Obj, key: Any = None) -> Obj:
        """`key` is the entry's key in the pillar, where that is not the state's name."""
        arguments = {"kind": noun, "name": name if key is None else key, "entry": _own(kwargs)}
        for shared in ("profile", "test"):
            if shared in kwargs:
                arguments[shared] = arguments["entry"].pop(shared)
        return results.of_one(name, self.report("apply_one", arguments))

    def absent(self, noun: str, name: Any, kwargs: Obj, key: Any = None) -> Obj:
        return self.present(noun, name, kwargs | {"absent": True}, key)

    def run(self, function: str, label: str, kwargs: Obj, /, **arguments: Any) -> Obj:
        """A state around any execution function that returns a report."""
        return results.of_one(label, self.report(function, kwargs | arguments))

    def report(self, function: str, kwargs: Obj) -> Obj:
        arguments = _own(kwargs)
        # Salt has decided on test mode for this run, so the function is not left to decide again.
        if self._dunders["__opts__"].get("test"):
            arguments["test"] = True
        elif arguments.get("test") is None:
            arguments["test"] = False
        try:
            report: Obj = self._dunders["__salt__"][f"{self._module}.{function}"](**arguments)
        except CommandExecutionError as error:
            return results.failure(str(error))
        if nulls := [key for key in WHEN_NULL if key in kwargs and kwargs[key] is None]:
            comment = "; ".join(f"`{key}` has no value, so {WHEN_NULL[key]}" for key in nulls)
            log.warning("%s.%s: %s", self._module, function, comment)
            if "warnings" in report:
                report["warnings"].append({"path": "", "resource": None, "comment": comment})
        return report


def _own(kwargs: Obj) -> Obj:
    return {key: value for key, value in kwargs.items() if not key.startswith("__")}
