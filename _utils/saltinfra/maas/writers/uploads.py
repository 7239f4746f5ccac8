"""After an upload, MAAS copies the image to its other controllers."""

from saltinfra.core.plan import Events
from saltinfra.core.planning.planner import Edit
from saltinfra.core.planning.writer import Writer
from saltinfra.core.wait import Wait
from saltinfra.maas.images.transfer import newest_file
from saltinfra.maas.images.uploads import BootResources
from saltinfra.maas.racks import copy_images_to_racks


class UploadWriter(Writer[BootResources]):
    def settle(self, edit: Edit) -> Events:
        item = edit.item
        if edit.difference.action != "delete":
            yield Wait(
                f"MAAS to copy the image {item.name} to its controllers",
                lambda keys: {item.path: newest_file(self.kind.load(item.obj))},
                item.path,
                lambda file: bool(file.get("complete")),
                lambda file: f"{file.get('progress', 0):.0f}%",
            )
            yield from copy_images_to_racks(self.kind.service)
