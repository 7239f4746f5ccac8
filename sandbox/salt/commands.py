"""A Salt configuration folder, and Salt's own commands run against it."""

import getpass
import json
import os
import shlex
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from sandbox.process import OFFLINE_ENV, ROOT, bytecode_env, offline_environ

Options = Mapping[str, Any]
Pillar = Mapping[Any, Any] | str | bytes

# Salt's core grains look the host's name up in DNS. Its own modules cannot load without these few.
GRAINS = {
    "kernel": "Linux",
    "kernelrelease": "6.0",
    "os": "Sandbox",
    "os_family": "Sandbox",
    "osarch": "amd64",
    "osfullname": "Sandbox",
    "osrelease": "1",
    "osmajorrelease": 1,
    "osrelease_info": [1],
    "shell": "/bin/sh",
    "virtual": "physical",
}
NOT_SERVED = {"benchmarks", "docs", "sandbox", "tests"}


@dataclass
class Result:
    code: int
    data: Any  # None if the command printed no JSON
    stdout: str
    stderr: str


def executable(name: str) -> str:
    return str(Path(os.environ.get("SALTINFRA_SALT_BIN") or Path(sys.executable).parent) / name)


def arguments(args: tuple[Any, ...], kwargs: Options) -> list[str]:
    """Text goes as typed, for Salt to parse as it would a user's; any other value goes as JSON."""

    def word(value: Any) -> str:
        return str(value) if isinstance(value, str | Path) else json.dumps(value, ensure_ascii=False)

    return [*map(word, args), *(f"{name}={word(value)}" for name, value in kwargs.items())]


class Node:
    """What a minion and a master share: a config file, states and pillar."""

    def __init__(self, folder: Path, role: str, name: str, extension: bool) -> None:
        self.folder = folder.resolve()
        self.config_dir = self.folder / "etc"
        self.states = self.folder / "states"
        self.pillar = self.folder / "pillar"
        self.config_dir.mkdir(parents=True, exist_ok=True)
        self.config_file = self.config_dir / role
        self.extension = extension
        self.options: dict[str, Any] = {
            "id": name,
            "user": getpass.getuser(),
            "root_dir": str(self.folder),
            "module_dirs": [str(ROOT)] if extension else [],
            "autoload_dynamic_modules": False,
            "fileserver_list_cache_time": 0,
            "disable_grains": ["core", "disks", "iscsi", "lvm", "mdadm", "zfs"],
            "enable_fqdns_grains": False,
            "disable_fileservers": ["gitfs", "hgfs", "minionfs", "s3fs", "svnfs"],  # or Salt imports them all
            "grains": GRAINS,
        }

    def configure(self, **options: Any) -> None:
        """Set options in the config file. A daemon that is running does not read it again."""
        self.options.update(options)
        self.config_file.write_text(yaml.safe_dump(self.options, sort_keys=False))

    def write_sls(self, name: str, text: str) -> None:
        """`name` is what `state.apply` takes, such as `web.pool`, or `top`."""
        path = self.states / f"{name.replace('.', '/')}.sls"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

    def set_pillar(self, data: Pillar) -> None:
        self._write_pillar("common", data)

    def _write_pillar(self, name: str, data: Pillar) -> None:
        if not isinstance(data, str | bytes):
            # Without the first line, Jinja would render the values.
            data = "#!yaml\n" + yaml.safe_dump(data, sort_keys=False, allow_unicode=True)
        (self.pillar / f"{name}.sls").write_bytes(data.encode() if isinstance(data, str) else data)

    def _serve_files(self) -> None:
        self.states.mkdir(exist_ok=True)
        self.pillar.mkdir(exist_ok=True)
        self._write_pillar("top", {"base": {"*": ["common"]}})
        self.set_pillar({})
        roots = [self.states, self._link_checkout()] if self.extension else [self.states]
        self.options["file_roots"] = {"base": [str(root) for root in roots]}
        self.options["pillar_roots"] = {"base": [str(self.pillar)]}

    def _link_checkout(self) -> Path:
        """The checkout without its hidden and its large folders, which Salt would walk on each run."""
        view = self.folder / "checkout"
        view.mkdir(exist_ok=True)
        for entry in ROOT.glob("[!.]*"):
            link = view / entry.name
            if not link.is_symlink() and entry not in view.parents and entry.name not in NOT_SERVED:
                link.symlink_to(entry)
        return view

    def _argv(self, program: str, *args: str) -> list[str]:
        return [executable(program), "--config-dir", str(self.config_dir), *args]

    def _run(self, argv: list[str], env: Mapping[str, str] | None) -> Result:
        done = subprocess.run(
            argv,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            cwd=self.folder,
            env=offline_environ() | bytecode_env() | dict(env or {}),
        )
        try:
            data = json.loads(done.stdout)
        except json.JSONDecodeError:
            data = None
        return Result(done.returncode, data, done.stdout, done.stderr)


class Minion(Node):
    """A set-up for `salt-call`: masterless, unless `config` names a master."""

    def __init__(self, folder: Path, config: Options | None = None, *, extension: bool = True) -> None:
        super().__init__(folder, "minion", "sandbox", extension)
        config = config or {}
        if "master" not in config:
            self.options["file_client"] = "local"
            self._serve_files()
        self.configure(**config)

    @property
    def environ(self) -> dict[str, str]:
        """The environment in which to run `command(...)`."""
        return offline_environ() | bytecode_env()

    def command(self, *args: str) -> list[str]:
        return self._argv("salt-call", *args)

    def write_script(self, folder: Path) -> Path:
        """A `salt-call` in `folder` that runs this minion, for a shell."""
        variables = [f"{name}={value}" for name, value in (OFFLINE_ENV | bytecode_env()).items()]
        script = folder / "salt-call"
        script.write_text(f'#!/bin/sh\nexec env {shlex.join([*variables, *self.command()])} "$@"\n')
        script.chmod(0o755)
        return script

    def printed(self, *words: str) -> Result:
        """Run `salt-call` with just these words, so that it prints what a person would see."""
        return self._run(self.command(*words), None)

    def call(
        self,
        fun: str,
        /,
        *args: Any,
        log_level: str = "warning",
        env: Mapping[str, str] | None = None,
        **kwargs: Any,
    ) -> Result:
        """Run `salt-call`. Its own options can go among `args`, such as `--retcode-passthrough`."""
        argv = self.command("--out=json", f"--log-level={log_level}", fun, *arguments(args, kwargs))
        result = self._run(argv, env)
        if isinstance(result.data, dict):
            result.data = result.data.get("local", result.data)
        return result
