"""What the functions of `infra` call: one `SaltCall` for each service that the pillar declares."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from saltinfra.boundary.functions import Functions, Guard, Obj, validation_result
from saltinfra.boundary.result_options import ResultOptions
from saltinfra.boundary.services import MODULES, service_class
from saltinfra.core.errors import InfraError
from saltinfra.core.messages import did_you_mean

if TYPE_CHECKING:
    from pathlib import Path as File

    from saltinfra.infra.plan_file import PlanFile
    from saltinfra.infra.site import Site

TAKEN_BY = {
    **dict.fromkeys(["only", *ResultOptions._fields], "`infra.plan` and `infra.apply`"),
    "profiles": "`infra.validate`, `infra.plan` and `infra.apply`",
    "save": "`infra.plan`",
    "plan": "`infra.apply`",
}


class SiteFunctions(Functions):
    def __init__(self, dunders: Obj) -> None:
        super().__init__("infra", dunders)

    def validate_site(self, profiles: Any, kwargs: Obj) -> Obj:
        with self._guarded_site(kwargs) as guard:
            report = self._open(guard, None, _profiles(profiles))[0].validate()
            return validation_result(report)

    def plan_site(self, only: Any, profiles: Any, save: Any, options: Obj, kwargs: Obj) -> Obj:
        with self._guarded_site(kwargs) as guard:
            from saltinfra.core.call import Call
            from saltinfra.infra.plan_file import file_named
            from saltinfra.infra.saved_plan import plan_of

            asked, globs, named = ResultOptions.of(options), Call.names("only", only), _profiles(profiles)
            file = None if save is None else file_named("save", save)
            site, _ = self._open(guard, globs, named)
            if not site.is_valid:
                return asked.result(site.bad_input(test=True), self._dunders)
            site.preview()
            report = site.previewed(asked.full)
            if file:
                _save(report, file, lambda: plan_of(site, globs, named))
            return asked.result(report, self._dunders)

    def apply_site(self, only: Any, profiles: Any, plan: Any, options: Obj, kwargs: Obj) -> Obj:
        with self._guarded_site(kwargs) as guard:
            from saltinfra.core.call import Call
            from saltinfra.infra.plan_file import PlanFile, file_named
            from saltinfra.infra.saved_plan import HeldApply

            asked, globs, named = ResultOptions.of(options), Call.names("only", only), _profiles(profiles)
            # A null is what a variable that is not set leaves, so only False means "no saved plan".
            if file := None if plan is False else file_named("plan", plan):
                saved = PlanFile.read(file)
                if saved.reinstall:
                    raise InfraError(
                        f"{file} is the plan of a reinstall; `infra.reinstall plan=FILE` applies it"
                    )
                for name, given, held in ("only", globs, saved.only), ("profiles", named, saved.profiles):
                    if given and given != held:
                        raise InfraError(f"`{name}` differs from the saved plan's, {held}; leave it out")
                globs, named = saved.only, _profiles(saved.profiles)
            site, test = self._open(guard, globs, named)
            if not site.is_valid:
                guard.report = site.bad_input(test)
            else:
                site.preview()
                if file:
                    guard.report = HeldApply(site, saved, file, asked.full).run(test)
                else:
                    guard.report = site.previewed(asked.full) if test else site.apply(asked.full)
            return asked.result(guard.report, self._dunders)

    def reinstall(
        self, arguments: Obj, profiles: Any, save: Any, plan: Any, options: Obj, kwargs: Obj
    ) -> Obj:
        with self._guarded_site(kwargs | ({} if save is False else {"test": True})) as guard:
            from saltinfra.core.call import plain_copy
            from saltinfra.infra.plan_file import PlanFile, file_named
            from saltinfra.infra.reinstall import saved as saving
            from saltinfra.infra.reinstall.request import Request
            from saltinfra.infra.reinstall.rollout import Rollout

            asked, named, saved = ResultOptions.of(options), _profiles(profiles), None
            # As in `apply_site`, only False means "no file", so that an unset variable wipes nothing.
            target = None if save is False else file_named("save", save)
            if file := None if plan is False else file_named("plan", plan):
                saved = PlanFile.read(file)
                if target or not saved.reinstall:
                    raise InfraError("`plan` takes a file from `infra.reinstall save=FILE`, and no `save`")
                if named and named != saved.profiles:
                    raise InfraError(
                        f"`profiles` differs from the saved plan's, {saved.profiles}; leave it out"
                    )
                named = _profiles(saved.profiles)
            held = saved.reinstall.arguments if saved and saved.reinstall else None
            request = Request.of(plain_copy("the call", arguments), held)
            site, test = self._open(guard, None, named)
            if not site.is_valid:
                guard.report = site.bad_input(test)
                return asked.result(guard.report, self._dunders)
            rollout = Rollout(site, request, str(self._dunders["__opts__"]["id"]), asked.full)
            preview = rollout.preview()
            refusal = saving.refusal(preview, saved, file, test) if saved and file else None
            guard.report = refusal or (preview.as_data(asked.full) if test else rollout.apply(preview))
            if target:
                _save(guard.report, target, lambda: saving.plan_of(preview, request, named))
            return asked.result(guard.report, self._dunders)

    def show(self, file: Any, full: Any, kwargs: Obj) -> Obj:
        with self._guarded_site(kwargs):
            from saltinfra.infra.plan_file import PlanFile, file_named
            from saltinfra.infra.saved_plan import as_report

            path = file_named("file", file)
            return ResultOptions.of({"full": full}).result(
                as_report(PlanFile.read(path), path), self._dunders
            )

    @contextmanager
    def _guarded_site(self, kwargs: Obj) -> Iterator[Guard]:
        with self.guarded(kwargs) as guard:
            if kwargs.get("profile") is not None:
                raise InfraError(
                    "`infra` takes `profiles`, each with its service, as in `profiles={dc2: maas}`"
                )
            for key in (key for key in kwargs if key not in ("profile", "test") and not key.startswith("__")):
                if key in TAKEN_BY:
                    raise InfraError(f"`{key}` is an argument of {TAKEN_BY[key]}, and not of this function")
                raise InfraError(f"unknown argument `{key}`{did_you_mean(key, [*TAKEN_BY, 'test'])}")
            yield guard

    def _open(self, guard: Guard, only: list[str] | None, profiles: dict[str, str]) -> tuple[Site, bool]:
        """The site, and whether this call is a preview. A service that is not mentioned is not imported."""
        from saltinfra.boundary.salt_call import SaltCall, check_pillar
        from saltinfra.core.call import Call
        from saltinfra.core.reading import canonical
        from saltinfra.infra.site import Site

        pillar = self._dunders["__pillar__"]
        check_pillar(pillar)
        mentioned = {canonical(key) for key in pillar} | MODULES.keys() & self._dunders["__opts__"].keys()
        has_pool = "address_pool" in mentioned
        services = {
            key: key for key in MODULES if key in mentioned or (has_pool and key == "maas")
        } | profiles
        calls: dict[str, Call] = {}
        for key, service in services.items():
            kwargs = {"test": guard.kwargs.get("test"), "profile": key if key in profiles else None}
            calls[key] = guard.watch(SaltCall(service, service_class(service), self._dunders, kwargs, None))
        return Site(calls, has_pool, only), any(call.test for call in calls.values())


def _save(report: Obj, file: File, make_plan: Callable[[], PlanFile]) -> None:
    """Adds to the preview's report whether it was saved."""
    from saltinfra.infra.saved_plan import summary

    if report["errors"]:
        comment = "not saved, because the plan has errors"
        report["warnings"].append({"path": str(file), "resource": None, "comment": comment})
    else:
        (plan := make_plan()).write(file)
        report["saved"] = summary(plan, file)


def _profiles(given: Any) -> dict[str, str]:
    """By pillar key, its service. A service may go by its module's name too."""
    services = {name: key for key, module in MODULES.items() for name in (key, module)}
    if not isinstance(given, dict | None):
        raise InfraError("`profiles` should give each pillar key its service, as in `profiles={dc2: maas}`")
    for key, service in (given or {}).items():
        if key in (*MODULES, "address_pool"):
            raise InfraError(f"`profiles` is for further keys, and `{key}` is covered without it")
        if not isinstance(service, str) or service not in services:
            hint = did_you_mean(service, MODULES) or f"; there are {', '.join(MODULES)}"
            raise InfraError(f"the profile `{key}` names the service `{service}`, which does not exist{hint}")
    return {str(key): services[service] for key, service in (given or {}).items()}
