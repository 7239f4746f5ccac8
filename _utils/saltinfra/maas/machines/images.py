"""Checks a machine's architecture, series and kernels against the region's images, before any write."""

import re

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.messages import did_you_mean, some
from saltinfra.core.plan import Obj
from saltinfra.maas.session import MaasSession

CURE = "; `boot_sources_selections` adds one"
VERSIONED_KERNEL = re.compile(r"(?:ga|hwe)-(\d\d\.\d\d)")  # the version is that of its Ubuntu series


def check_hardware(maas: MaasSession, values: Obj) -> None:
    """Raises if no image serves the `architecture` or `min_hwe_kernel` in `values`."""
    architecture, kernel = values.get("architecture"), values.get("min_hwe_kernel")
    if not (architecture or kernel) or _may_add_images(maas):
        return
    served = {name for image in _images(maas) for name in _served_by(image)}
    kernels = {sub for name in served if (sub := _subarchitecture(name)).startswith(("ga-", "hwe-"))}
    if architecture and architecture not in served:
        hint = did_you_mean(architecture, (n for n in served if n.startswith(architecture[:3]))) or CURE
        raise InfraError(f"MAAS has no image for the architecture `{architecture}`{hint}", Failure.MISSING)
    if kernel and kernel not in kernels and "rolling" not in kernel:
        known = some(sorted(filter(VERSIONED_KERNEL.match, kernels), reverse=True), 10) or "none"
        message = f"no image of MAAS meets `min_hwe_kernel: {kernel}`; they meet {known}{CURE}"
        raise InfraError(message, Failure.MISSING)


def check_system(maas: MaasSession, series: str | None, kernel: str | None) -> None:
    """Raises if MAAS cannot deploy that. With no series, the kernel may be that of any series."""
    version, is_final = VERSIONED_KERNEL.search(kernel or ""), not _may_add_images(maas)
    if not maas.declared.provision or not (version or (series and is_final)):
        return
    images = [image for image in _images(maas) if not series or _release(image["name"]) == _release(series)]
    if series and is_final and not images:
        hint = did_you_mean(series, {_release(image["name"]) for image in _images(maas)}) or CURE
        raise InfraError(f"MAAS has no image for the series `{series}`{hint}", Failure.MISSING)
    kernels = sorted(
        {_subarchitecture(image["architecture"]) for image in images if image["name"].startswith("ubuntu/")}
    )
    if not (version and kernels) or kernel in kernels:
        return
    is_foreign = series and not any(version[1] in known for known in kernels)
    if is_foreign or is_final:
        raise InfraError(
            f"MAAS has no kernel `{kernel}` for {f'`{series}`' if series else 'any series'}, only"
            f" {some(kernels, 10)}; give one of those as `hwe_kernel`",
            Failure.REFUSED if is_foreign else Failure.MISSING,
        )


def _may_add_images(maas: MaasSession) -> bool:
    region = maas.tree.region
    return region.has("boot_sources_selections") or region.has("boot_resources")


def _images(maas: MaasSession) -> list[Obj]:
    return maas.read("boot-resources/")


def _served_by(image: Obj) -> list[str]:
    """The image's own architecture, and those that it can stand in for."""
    family = image["architecture"].partition("/")[0]
    subs = ",".join(image.get(key) or "" for key in ("subarches", "platform", "supported_platforms"))
    return [image["architecture"], *(f"{family}/{sub.strip()}" for sub in subs.split(",") if sub)]


def _subarchitecture(architecture: str) -> str:
    return architecture.partition("/")[2]


def _release(name: str) -> str:
    return name.rpartition("/")[2].lower()
