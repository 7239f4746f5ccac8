"""What the region's images let a machine be, and run."""

from dataclasses import dataclass

from sandbox.maas.errors import invalid
from sandbox.maas.nodes.fields import one_of
from sandbox.maas.region import Region

# Every Ubuntu image declares that it can stand in for these.
SUBARCHITECTURES = (
    *(f"ga-{year}.04" for year in range(16, 25, 2)),
    "generic",
    *(f"hwe-{letter}" for letter in "pqrstuvw"),
)


@dataclass
class Image:
    osystem: str
    series: str
    kernel: str


def architectures(region: Region) -> list[str]:
    families = {image.architecture.partition("/")[0] for image in region.boot_resources if image.complete}
    return [f"{family}/{sub}" for family in sorted(families) for sub in SUBARCHITECTURES]


def kernels(region: Region) -> set[str]:
    """Those that `min_hwe_kernel` may name."""
    own = {image.architecture.partition("/")[2] for image in region.boot_resources if image.complete}
    return own | set(SUBARCHITECTURES)


def find_image(region: Region, architecture: str, series: str = "", kernel: str = "") -> Image:
    """`series` is `noble` or `ubuntu/noble`. What does not look like a kernel's name is ignored."""
    series = series or region.config["default_distro_series"]
    offered: dict[str, list[str]] = {}
    for image in region.boot_resources:
        family, _, sub = image.architecture.partition("/")
        if image.complete and architecture.startswith(f"{family}/"):
            offered.setdefault(image.name if "/" in image.name else f"custom/{image.name}", []).append(sub)
    name = next((name for name in offered if series in (name, name.partition("/")[2])), None)
    if name is None:
        raise invalid("distro_series", one_of("distro_series", series, ["", *sorted(offered)]))
    osystem, _, release = name.partition("/")
    if osystem == "ubuntu" and kernel.startswith(("ga-", "hwe-")) and kernel not in offered[name]:
        raise invalid("hwe_kernel", f"{kernel} is not available for {name} on {architecture}.")
    return Image(osystem, release, kernel if kernel.startswith(("ga-", "hwe-")) else min(offered[name]))
