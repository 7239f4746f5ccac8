"""`only`: the part of a tree that some globs over pillar paths select."""

from fnmatch import fnmatchcase
from typing import Any, TypeVar

from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Path, dotted
from saltinfra.core.spec import KEY, Entry, Spec, shapes

S = TypeVar("S", bound=Spec)


def narrowed(tree: S, root: Path, globs: list[str]) -> S:
    """The selected part of `tree`.

    The parent of a selected entry keeps only the keys that identify it, and must exist already.
    """
    unmatched = set(globs)

    def part(value: Any, path: Path) -> tuple[Any] | None:
        """What is selected of `value`, or None. A tuple wraps it, since it may itself be None."""
        spellings = {":".join(path), dotted(path)}  # with a URL's password, or as results show it
        if matching := {glob for glob in globs if any(fnmatchcase(p, glob) for p in spellings)}:
            unmatched.difference_update(matching)
            descend(value, path)  # so that globs that match further down count as matched too
            return (value,)
        return descend(value, path)

    def descend(value: Any, path: Path) -> tuple[Any] | None:
        if isinstance(value, Spec):
            declared = {key: getattr(value, key) for key in value.model_fields_set}
            fields = shapes(type(value))
            kept = parts({key: item for key, item in declared.items() if fields[key].holds_entries}, path)
            kept |= parts({key: item for key, item in declared.items() if isinstance(item, Spec)}, path)
            if not kept:
                return None
            kept |= {key: item for key, item in declared.items() if KEY in fields[key].traits}
            if isinstance(value, Entry):
                kept["existing"] = True
            return (type(value).model_construct(**kept),)
        kept = parts(value, path) if isinstance(value, dict) else {}
        return (kept,) if kept else None

    def parts(values: dict[str, Any], path: Path) -> dict[str, Any]:
        return {key: found[0] for key, value in values.items() if (found := part(value, (*path, key)))}

    selected = part(tree, root)
    if unmatched or not selected:
        raise matching_nothing(unmatched, [f"{dotted(root)}:"])
    result: S = selected[0]
    return result


def matching_nothing(globs: set[str], starts: list[str]) -> InfraError:
    return InfraError(
        f"`only` matches nothing with {', '.join(sorted(globs)) or '[]'}; a glob is matched against the whole"
        f" path of an entry or a collection, which starts with {' or '.join(f'`{it}`' for it in starts)}"
    )
