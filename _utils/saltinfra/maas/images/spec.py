"""The keys under `region` that are about images."""

from collections.abc import Iterator
from typing import Annotated

from saltinfra.core.plan import Path
from saltinfra.core.spec import LOCAL, Spec
from saltinfra.maas.images.selections import Selection, release_in
from saltinfra.maas.images.sources import BootSource, as_url
from saltinfra.maas.images.uploads import BootResource, image_in


class RegionImages(Spec):
    boot_sources: dict[str, BootSource] = {}
    """The keys are labels, or URLs."""
    boot_sources_delete_all_others: Annotated[bool, LOCAL] = False
    """Like `prune: [boot_sources]`, unless no source is declared."""
    boot_sources_selections: dict[str, Selection] = {}
    boot_resources: dict[str, BootResource] = {}
    """Custom images."""

    def problems(self) -> Iterator[tuple[Path, str]]:
        yield from super().problems()
        urls = {key: as_url(source.url or key) for key, source in self.boot_sources.items()}
        for key, url in urls.items():
            if not (url or self.boot_sources[key].id):
                yield ("boot_sources", key, "url"), "is required, unless the key is the URL"
        identities: dict[str, dict[str, object]] = {
            "boot_sources": {key: url for key, url in urls.items() if url},
            "boot_sources_selections": {
                key: (urls.get(selection.url or "") or as_url(selection.url), release_in(key, selection))
                for key, selection in self.boot_sources_selections.items()
            },
            "boot_resources": {key: image_in(key, image) for key, image in self.boot_resources.items()},
        }
        for collection, by_key in identities.items():
            first: dict[object, str] = {}
            for key, identity in by_key.items():
                if first.setdefault(identity, key) != key:
                    yield (collection, key), f"is declared twice, here and as `{first[identity]}`; keep one"
