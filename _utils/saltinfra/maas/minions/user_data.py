"""The user data that makes a machine a minion: the operator's own, and then a script.

It is a script because cloud-init merges cloud-config key by key. A `runcmd`, `write_files` or `packages` of
ours would displace the operator's, and those in MAAS's vendor data. A script is merged with nothing.
"""

import shlex
from email.mime.text import MIMEText
from uuid import uuid4

import yaml

from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Obj
from saltinfra.maas.minions.keys import KeyPair
from saltinfra.maas.minions.spec import ARMORED_KEY, SaltMinion

# cloud-init runs scripts in the order of their names, so this one follows the operator's and `runcmd`.
SCRIPT_NAME = "zz-salt-minion"

START = """\
#!/bin/sh
# Makes this machine a Salt minion. An argument names a folder to write to in place of /.
set -eu
cd "${1:-/}"
umask 022
mkdir -p etc/salt/minion.d etc/salt/pki/minion
chmod 700 etc/salt/pki/minion
put() { rm -f "$1"; (umask 077; printf %s "$2" > "$1"); }
"""

# apt-helper fetches the key because it uses the proxy that MAAS has set up for apt.
INSTALL = """\
export DEBIAN_FRONTEND=noninteractive PATH="$PATH:/usr/lib/apt"
command -v apt-get > /dev/null || { echo "salt_minion: there is no apt; see its key install" >&2; exit 1; }
mkdir -p etc/apt/keyrings etc/apt/sources.list.d etc/apt/preferences.d
add_repository() {
    keyring=etc/apt/keyrings/saltext-infra
    rm -f $keyring
    if [ -n "$key_url" ]; then
        apt-helper download-file "$key_url" "$PWD/$keyring" || return
    else
        printf '%s\\n' "$key" > $keyring
    fi
    if grep -q 'BEGIN PGP' $keyring; then suffix=asc; else suffix=gpg; fi
    mv $keyring $keyring.$suffix
    printf 'deb [signed-by=%s] %s\\n' "${PWD%/}/$keyring.$suffix" "$repository" \\
        > etc/apt/sources.list.d/saltext-infra.list
}
is_listed() {
    grep -rhsv '^ *#' --include='*.list' --include='*.sources' --exclude=saltext-infra.list etc/apt |
        tr -s ' \\t' '\\n' | grep -qxF -e "$url" -e "$url/"
}
install_salt() {
    # apt refuses a repository that is listed twice with different keys.
    is_listed || add_repository || return
    apt-get update || true  # another repository may be the one that failed
    version=
    for offered in $(apt-cache madison salt-minion | cut -d '|' -f 2); do
        if dpkg --compare-versions "$offered" ge "${version:-$oldest}" &&
            dpkg --compare-versions "$offered" lt "$too_new"; then
            version=$offered
        fi
    done
    [ -n "$version" ] || { echo "salt_minion: apt has no Salt >= $oldest, < $too_new" >&2; return 1; }
    printf 'Package: salt-*\\nPin: version %s\\nPin-Priority: 1001\\n' "$version" \\
        > etc/apt/preferences.d/saltext-infra
    apt-get install --yes --allow-downgrades -o DPkg::Lock::Timeout=600 -o DPkg::Options::=--force-confold \\
        "salt-minion=$version" "salt-common=$version"
}
tries=1
until install_salt; do
    [ $tries -lt 10 ] || exit 1
    tries=$((tries + 1))
    sleep 30
done
"""

END = """\
systemctl enable salt-minion
systemctl restart salt-minion
"""

# Salt's `startup_states` would run at every start of the minion. This service runs until one highstate has
# ended, so a reboot before that does not lose it, and a state that restarts the minion does not cut it short.
FIRST_HIGHSTATE = """\
mkdir -p etc/systemd/system
cat > etc/salt/first-highstate.sh << 'END'
until salt-call test.ping; do sleep 10; done  # it fails until the master has accepted the key
salt-call --state-output=terse state.highstate queue=True
result=$?
systemctl disable salt-first-highstate
exit $result
END
cat > etc/systemd/system/salt-first-highstate.service << 'END'
[Unit]
Description=The first highstate of this Salt minion
After=salt-minion.service

[Service]
ExecStart=/bin/sh /etc/salt/first-highstate.sh

[Install]
WantedBy=multi-user.target
END
systemctl enable --now --no-block salt-first-highstate
"""


def with_minion(
    user_data: str | None, minion: SaltMinion, hostname: str, keys: KeyPair, running: tuple[int, int]
) -> str:
    """A MIME message. `running` is the version of this Salt."""
    script = MIMEText(_script(minion, hostname, keys, running), "x-shellscript", "utf-8")
    script.add_header("Content-Disposition", "attachment", filename=SCRIPT_NAME)
    parts = [*([_as_part(user_data)] if user_data else []), script.as_string()]
    # The email package would write a MIME message of the operator's anew, so the parts are joined here.
    boundary = uuid4().hex
    head = f'Content-Type: multipart/mixed; boundary="{boundary}"\nMIME-Version: 1.0\n\n'
    return head + "".join(f"--{boundary}\n{part}\n" for part in parts) + f"--{boundary}--\n"


def _as_part(user_data: str) -> str:
    """cloud-init tells the type of a text/plain part by its first line, as it does for whole user data."""
    is_mime = b"mime-version:" in user_data.encode()[:4096].lower()  # this is cloud-init's own test
    return user_data if is_mime else MIMEText(user_data, "plain", "utf-8").as_string()


def version_range(minion: SaltMinion, running: tuple[int, int]) -> tuple[str, str]:
    """The oldest package version that will do, and the first that is too new, as dpkg orders them."""
    wanted = tuple(map(int, minion.version.split("."))) if minion.version else running
    if wanted > running:
        raise InfraError(
            f"`salt_minion:version` {minion.version} is newer than this Salt, {running[0]}.{running[1]};"
            " a minion must not be newer than its master"
        )
    major, *minor = running if wanted == running[:1] else wanted
    return str(major), f"{major}.{minor[0] + 1}~" if minor else f"{major + 1}~"


def _script(minion: SaltMinion, hostname: str, keys: KeyPair, running: tuple[int, int]) -> str:
    """The files come first, because the package starts the minion, which would make a key of its own."""
    files = {
        "minion.d/saltext-infra.conf": yaml.safe_dump(_options(minion, hostname)),
        "grains": yaml.safe_dump(minion.grains) if minion.grains else "",
        "pki/minion/minion.pem": keys.private.value,
        "pki/minion/minion.pub": keys.public,
    }
    writes = "".join(f"put etc/salt/{name} {shlex.quote(text)}\n" for name, text in files.items() if text)
    installation = _installation(minion, running) if minion.install else ""
    return START + writes + installation + END + (FIRST_HIGHSTATE if minion.highstate else "")


def _options(minion: SaltMinion, hostname: str) -> Obj:
    options = {
        "id": hostname,
        "master": minion.master if len(minion.master) > 1 else minion.master[0],
        "master_finger": minion.master_finger,
        "master_tries": -1,  # the master may be down at the first boot
        "rejected_retry": True,  # after a reinstall the new key is denied at first, and the minion would exit
    }
    return {key: value for key, value in options.items() if value} | minion.config


def _installation(minion: SaltMinion, running: tuple[int, int]) -> str:
    oldest, too_new = version_range(minion, running)
    is_inline = minion.repository_key.startswith(ARMORED_KEY)
    variables = {
        "url": minion.repository.rstrip("/"),
        "repository": f"{minion.repository} {minion.repository_suite} {minion.repository_component}",
        "key": minion.repository_key if is_inline else "",
        "key_url": "" if is_inline else minion.repository_key,
        "oldest": oldest,
        "too_new": too_new,
    }
    return "".join(f"{name}={shlex.quote(value)}\n" for name, value in variables.items()) + INSTALL
