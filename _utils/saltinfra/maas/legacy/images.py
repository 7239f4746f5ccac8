"""Boot sources, imports and racks."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import requests

from saltinfra.core.call import Call
from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Events, Obj, Step
from saltinfra.core.reading import flag
from saltinfra.core.wait import Wait
from saltinfra.maas.images import importing
from saltinfra.maas.images.actions import import_images, stop_import, sync_racks
from saltinfra.maas.images.selections import LISTS, Selections
from saltinfra.maas.images.sources import BootSources, as_url
from saltinfra.maas.legacy.adapter import complaints, keyed, or_error, outcome, refusal, region, succeeded
from saltinfra.maas.racks import find_rack, rack_images, racks_copy_images
from saltinfra.maas.service import Maas
from saltinfra.maas.step_keys import IMAGES

SECONDS_FOR_IMAGES, SECONDS_FOR_HTTP = 900, 120  # unless `wait_timeout` is set


def get_boot_source(call: Call, url: str | None) -> Obj:
    sources = keyed(region(call).read(BootSources.endpoint), "url")
    alike = (source for held, source in sources.items() if as_url(held) == as_url(url))
    return sources.get(url) or next(alike, {}) if url else sources


def create_boot_source(call: Call, url: str, keyring_filename: str, keyring_data: str, wait: Any) -> Obj:
    call.expect_no_more()
    entry = {"url": url, "keyring_file": keyring_filename, "keyring_data": keyring_data}
    report = succeeded(call.operations.converge_one(BootSources.noun, url, entry, call.test))
    subject = f"Boot source {url}"
    if not report["changes"]:
        return {"result": None, "comment": f"{subject} already exists"}
    if flag("wait", wait) and not call.test:
        succeeded(_waited(call, _until_idle, SECONDS_FOR_IMAGES))
    return {"new": outcome(report, subject, f"{report['changes'][0]['action']}d")}


def delete_boot_source(call: Call, url: str, bs_id: Any) -> Obj:
    call.expect_no_more()
    entry = {"url": url, "id": bs_id or None, "absent": True}
    report = call.operations.converge_one(BootSources.noun, url, entry, call.test)
    return {"new": outcome(report, f"Boot source {url}", "deleted")}


def delete_other_sources(call: Call, except_urls: Any) -> Obj:
    call.expect_no_more()
    if not except_urls:
        return {"result": None, "changes": {}, "comment": "No source is to be kept, so none was deleted"}
    kept = call.names("except_urls", except_urls) or []
    report = succeeded(_converge_sources(call, {}, kept))
    urls = ", ".join(change["old"]["url"] for change in report["changes"])
    return {"changes": {"new": outcome(report, f"Boot sources {urls}", "deleted")} if urls else {}}


def apply_boot_source(call: Call, url: str, delete_others: Any, except_urls: Any) -> Obj:
    entry = call.arguments | {"url": url}
    if not flag("delete_undefined_sources", delete_others):
        return call.operations.converge_one(BootSources.noun, url, entry, call.test)
    kept = call.names("delete_undefined_sources_except_urls", except_urls or None) or []
    report = _converge_sources(call, {url: entry}, [url, *kept])
    return report | {"path": ":".join((*call.operations.root, *BootSources.place))}


def _converge_sources(call: Call, declared: Obj, kept: list[str]) -> Obj:
    """Applies the `declared` sources, and deletes every source whose URL is not in `kept`."""
    if strays := [url for url in kept if not as_url(url)]:
        raise InfraError(f"`{strays[0]}` should be a URL that starts with http:// or https://")
    urls = set(map(as_url, kept))
    held = call.operations.listing(BootSources.noun, {})
    others = {f"id {s['id']}": {"id": s["id"], "absent": True} for s in held if as_url(s["url"]) not in urls}
    report = call.operations.converge({"region": {"boot_sources": declared | others}}, call.test)
    return report | {"undeclared": []}


def get_boot_source_selections(call: Call, bs_url: str) -> list[Obj]:
    maas = region(call)
    return maas.read(f"boot-sources/{maas.kind(BootSources).find(bs_url).obj['id']}/selections/")


def is_boot_source_selections_in(call: Call, wanted: Obj, selections: list[Obj]) -> int | bool:
    def words(value: Any) -> set[str]:
        return {word.strip("\"'") for word in call.names("dict1", value or None) or ()}

    alike = (
        s for s in selections or () if all(words(value) == words(s.get(k)) for k, value in wanted.items())
    )
    return next((int(selection["id"]) for selection in alike), False)


def apply_selection(call: Call, bs_url: str, os: str, release: str, lists: list[Any], wait: Any) -> Obj:
    """The old default, `*`, applies only to a new selection."""
    call.expect_no_more()
    entry = {key: value for key, value in zip(LISTS, lists, strict=True) if value not in (None, "")}
    entry |= {"url": bs_url, "os": os, "release": release, "download": wait}
    return call.operations.converge_one(Selections.noun, f"{os}/{release}", entry, call.test)


def create_selection(call: Call, bs_url: str, os: str, release: str, lists: list[Any], wait: Any) -> Obj:
    report, subject = apply_selection(call, bs_url, os, release, lists, wait), f"Selection {os}/{release}"
    result: Obj = {"name": bs_url, "changes": None}
    if report["errors"]:
        return result | refusal(report, f"{subject} failed")
    action = report["changes"][0]["action"] if report["changes"] else ""
    result |= {"result": True, "comment": outcome(report, subject, f"{action.removesuffix('e')}ed")}
    given = {key: value or "*" for key, value in zip(LISTS, lists, strict=True)}
    return result | ({"new": {"os": os, "release": release, **given}} if action == "create" else {})


def boot_resources_import(call: Call, action: str, wait: Any) -> bool:
    actions = {"import": import_images, "stop_import": stop_import}
    if action not in actions:
        raise InfraError(f"`action` should be import or stop_import, not {action!r}")
    call.expect_no_more()
    succeeded(call.operations.act(actions[action], {"wait": wait}, call.test, {}))
    return True


def boot_resources_is_importing(call: Call, wait: Any) -> Obj | bool:
    if not flag("wait", wait):
        return importing.is_importing(region(call))
    report = _waited(call, _until_idle, SECONDS_FOR_IMAGES)
    return _verdict(report, "") if report["errors"] else False


def list_racks(call: Call, sort_by: str) -> Obj:
    return keyed(region(call).read("rackcontrollers/"), sort_by)


def get_rack(call: Call, hostname: Any) -> Any:
    return or_error(lambda: find_rack(region(call), call.name(hostname)))


def rack_list_boot_imgs(call: Call, hostname: Any) -> Obj:
    maas = region(call)
    return rack_images(maas, find_rack(maas, call.name(hostname)))


def is_rack_synced(call: Call, hostname: Any) -> bool:
    return bool(rack_list_boot_imgs(call, hostname)["status"] == "synced")


def sync_bs_to_rack(call: Call, hostname: Any) -> Obj:
    if not racks_copy_images(maas := region(call)):
        if hostname:
            find_rack(maas, call.name(hostname))
        return {"result": True, "comment": "From MAAS 3.5, racks fetch images as they need them"}
    report = call.operations.act(sync_racks, {"rack": hostname, "wait": False}, call.test, {})
    return _verdict(
        report, f"The sync of {hostname or 'all racks'} {'would start' if call.test else 'has started'}"
    )


def wait_for_sync_bs_to_rack(call: Call, hostname: Any) -> Obj:
    report = _waited(call, sync_racks, SECONDS_FOR_IMAGES, rack=hostname, start=False)
    return _verdict(report, f"The images are on {hostname or 'all racks'}")


def sync_and_wait_bs_to_all_racks(call: Call) -> bool:
    call.expect_no_more()
    succeeded(call.operations.act(sync_racks, {}, call.test, {}))
    return True


def wait_for_http_code(call: Call, url: str | None, expected: Any) -> Obj:
    codes = call.names("expected", expected)
    return _verdict(_waited(call, _until_answer, SECONDS_FOR_HTTP, url=url, expected=codes), "MAAS is up")


def _until_idle(maas: Maas) -> Events:
    yield Step((*maas.root, IMAGES), then=lambda: iter([importing.until_idle(maas)]))


def _until_answer(maas: Maas, url: str | None, expected: list[int]) -> Events:
    """Sent without the API key, since the URL may be anyone's."""
    settings = maas.declared

    def ask() -> dict[str, int | str]:
        timeout = min(settings.request_timeout, settings.wait_timeout)
        try:
            with requests.get(
                url or settings.url, timeout=timeout, verify=settings.verify, stream=True
            ) as reply:
                return {"status": reply.status_code}
        except requests.RequestException as error:
            if isinstance(error, ValueError):
                raise InfraError("`url` should be a URL that starts with http:// or https://") from None
            return {"status": f"no answer ({type(error).__name__})"}

    def poll(keys: list[Any]) -> dict[str, int | str]:
        return maas.link.request(url or settings.url, "GET", ask, is_write=False)

    what = f"the status {' or '.join(map(str, expected))}"
    yield Step(maas.root, then=lambda: iter([Wait(what, poll, "status", expected.__contains__)]))


def _waited(call: Call, plan: Callable[..., Events], seconds: float, **arguments: Any) -> Obj:
    """Runs a wait, by default for `seconds`. A wait only reads, so it runs in test mode too."""
    call.expect_no_more()
    operations = replace(call.operations, settings={"wait_timeout": seconds} | call.operations.settings)
    return operations.act(plan, arguments, False, {})


def _verdict(report: Obj, success: str) -> Obj:
    return {"result": report["result"], "comment": "\n".join(complaints(report)) or success}
