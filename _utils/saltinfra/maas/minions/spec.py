"""The schema of a machine's `salt_minion`."""

import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from saltinfra.core.plan import Obj, Path
from saltinfra.core.spec import UNSAVED, Spec
from saltinfra.core.values import Url, Words

SALT_REPOSITORY = "https://packages.broadcom.com/artifactory/saltproject-deb"
SALT_REPOSITORY_KEY = "https://packages.broadcom.com/artifactory/api/security/keypair/SaltProjectKey/public"
ARMORED_KEY = "-----BEGIN PGP PUBLIC KEY BLOCK-----"

# The minion options that `config` may not set, and why.
RESERVED_OPTIONS = {
    "id": "the minion's id is the machine's hostname",
    "append_domain": "the minion's id is the machine's hostname",
    "pki_dir": "the minion's key is put in Salt's usual folder",
    "rejected_retry": "without it, a reinstalled minion would exit before the master accepts its new key",
    **dict.fromkeys(("master", "master_finger", "grains"), "give it beside `config`"),
}


def _matching(pattern: str, complaint: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value.strip(), re.ASCII):
            raise ValueError(complaint)
        return value.strip()

    return AfterValidator(check)


def _mapping(value: Any) -> Obj:
    """A date, which YAML makes of `2026-12-01`, becomes text again."""
    if not isinstance(value, dict):
        raise ValueError("should be a mapping (`key: value` lines)")
    return dict(_without_dates(value))


def _without_dates(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _without_dates(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_dates(item) for item in value]
    return value if isinstance(value, str | int | float | None) else str(value)


Host = Annotated[str, _matching(r"[\w.:\[\]-]+", "is not a host name or an address")]
Finger = Annotated[
    str,
    AfterValidator(lambda text: text.lower()),
    _matching("[0-9a-f]{2}(:[0-9a-f]{2}){15,}", "is not a fingerprint as `salt-key -F master` prints it"),
]
Version = Annotated[str, _matching(r"\d{4}(\.\d+)?", "should be a Salt version, such as 3006 or '3006.9'")]
Repository = Annotated[Url, _matching(r"[!-~]+", "should be a URL alone, without spaces")]
Word = Annotated[str, _matching(r"[\w.+/-]+", "should be one word")]
RepositoryKey = Annotated[
    str,
    _matching(
        rf"https?://[!-~]+|{ARMORED_KEY}[^\0]+", f"should be a URL, or a key that starts {ARMORED_KEY}"
    ),
]
FreeMapping = Annotated[Obj, BeforeValidator(_mapping)]


class SaltMinion(Spec):
    """Makes the machine a Salt minion when it is deployed. The minion's id is the hostname."""

    advice = {"id": RESERVED_OPTIONS["id"], "conf": "further minion options go under `config`"}

    master: Words[Host]
    """The master's name or address, or those of several masters."""
    master_finger: Finger | None = None
    """The fingerprint of `master.pub`, from `salt-key -F master`.
    Without it, the minion trusts the first master that answers."""
    grains: FreeMapping = {}
    """Written to `/etc/salt/grains`."""
    highstate: bool = False
    """Run one highstate, as soon as the master has accepted the key."""
    config: Annotated[FreeMapping, UNSAVED] = {}
    """Further minion options, such as `saltenv`. A saved plan omits them, as they may hold secrets."""
    install: bool = True
    """Install Salt with apt. Turn it off if the image or your `user_data` provides `salt-minion`."""
    version: Version | None = None
    """The newest Salt to install, such as `3006` or `"3006.9"`. By default, the one that runs this."""
    repository: Repository = SALT_REPOSITORY
    """The apt repository that has `salt-minion`."""
    repository_suite: Word = "stable"
    repository_component: Word = "main"
    repository_key: RepositoryKey = SALT_REPOSITORY_KEY
    """The key that signs the repository: its URL, or the armored key itself."""

    def problems(self) -> Iterator[tuple[Path, str]]:
        if not self.master:
            yield ("master",), "is empty; name the master"
        for key in sorted(RESERVED_OPTIONS.keys() & self.config.keys()):
            yield ("config", key), f"cannot be set here: {RESERVED_OPTIONS[key]}"

    def conflicts(self, series: str, user_data: str) -> Iterator[tuple[Path, str]]:
        """Problems with the machine's other keys, each with its path from the machine."""
        if re.search("^salt_minion *:", user_data, re.MULTILINE):
            yield ("user_data",), "has cloud-init's own `salt_minion`; keep that or the machine's, not both"
        if series.startswith(("windows", "esxi")):
            yield ("salt_minion",), f"needs a Linux with cloud-init, which `{series}` is not"
        elif self.install and series.startswith(("centos", "rhel", "suse", "ol/", "ubuntu-core")):
            cure = "set `install: false`, and have the image or `user_data` install salt-minion"
            yield ("salt_minion",), f"installs Salt with apt, which `{series}` lacks; {cure}"
