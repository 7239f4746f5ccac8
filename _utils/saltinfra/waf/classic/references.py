"""AWS refers to an object by its id, and the pillar by its name. Both lead to the same item.

A list element holds that item and not an id, so that it can refer to an object that this run creates.
"""

from dataclasses import replace
from typing import Generic

from saltinfra.core.once import computed_once
from saltinfra.core.planning.collection import Collection
from saltinfra.core.planning.item import E, Item


class References(Generic[E]):
    """The references to the objects of one kind."""

    def __init__(self, collection: Collection[E], default_type: str) -> None:
        self._collection = collection
        self._default_type = default_type

    def with_id(self, id: str) -> Item[E]:
        """There is an item even for an object that no listing shows, such as a Marketplace rule group."""
        if id not in self._by_id:
            unlisted = self._collection.stand_in({"id": id, "name": id, "type": self._default_type})
            self._by_id.setdefault(id, unlisted)
        return self._by_id[id]

    def candidates(self, reference: str) -> list[Item[E]]:
        """All that the name or id could mean, even what this run deletes."""
        return (
            [self._by_id[reference]] if reference in self._by_id else self._collection.candidates(reference)
        )

    def find(self, reference: str) -> Item[E]:
        """As the collection's `find`, which raises unless one object fits and outlasts this run."""
        if not self._collection.candidates(reference) and reference in self._by_id:
            return self._by_id[reference]
        item = self._collection.find(reference)
        return self._by_id.get(item.obj["id"], item) if item.live else item

    def remember(self, id: str, item: Item[E]) -> None:
        """For an entry whose object has appeared since the first listing."""
        self._by_id[id] = item

    @computed_once
    def _by_id(self) -> dict[str, Item[E]]:
        """An undeclared object is called by its id if its name fits several."""
        collection = self._collection
        items = {obj["id"]: collection.with_id(obj["id"]) for obj in collection.live}
        return {
            id: item if collection.candidates(item.name) == [item] else replace(item, name=id)
            for id, item in items.items()
        }
