"""A real salt-master and its minions, on loopback."""

import socket
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sandbox.process import running
from sandbox.salt.commands import Minion, Node, Options, Pillar, Result, arguments
from sandbox.server import free_port


class Master(Node):
    def __init__(self, folder: Path, shortcut: Path, config: Options) -> None:
        super().__init__(folder, "master", "master", extension=True)
        self.minions: dict[str, Minion] = {}
        self._shortcut = shortcut
        self._serve_files()
        self.options |= {
            "interface": "127.0.0.1",
            "publish_port": free_port(),
            "ret_port": free_port(),
            "root_dir": str(shortcut),
            "sock_dir": "sockets",
            "auto_accept": True,
            "worker_threads": 2,
            "timeout": 60,
        }
        self.configure(**config)

    def set_pillar(self, data: Pillar, minion: str | None = None) -> None:
        """Set the pillar of all minions, or what one of them has on top of it.

        State runs and `salt-call` see it at once; other jobs after `saltutil.refresh_pillar`.
        """
        self._write_pillar(f"minion-{minion}" if minion else "common", data)

    def salt(self, target: str, fun: str, /, *args: Any, log_level: str = "warning", **kwargs: Any) -> Result:
        """Run `salt`. The result's data is keyed by minion."""
        options = ["--out=json", "--static", f"--log-level={log_level}"]
        return self._run(self._argv("salt", *options, target, fun, *arguments(args, kwargs)), None)

    def printed(self, *words: str) -> Result:
        """Run `salt` with just these words, so that it prints what a person would see."""
        return self._run(self._argv("salt", *words), None)

    def run(
        self,
        fun: str,
        /,
        *args: Any,
        log_level: str = "warning",
        env: Mapping[str, str] | None = None,
        **kwargs: Any,
    ) -> Result:
        """Run `salt-run`."""
        options = ["--out=json", f"--log-level={log_level}"]
        return self._run(self._argv("salt-run", *options, fun, *arguments(args, kwargs)), env)

    def _add_minions(self, names: Sequence[str], config: Options) -> None:
        self._write_pillar("top", {"base": {"*": ["common"], **{name: [f"minion-{name}"] for name in names}}})
        for name in names:
            self.set_pillar({}, name)
            options = {"id": name, "master": "127.0.0.1", **self._link(f"minions/{name}")}
            self.minions[name] = Minion(self.folder / "minions" / name, {**options, **config})

    @contextmanager
    def minion_in(self, root: str) -> Iterator[None]:
        """Run a minion whose id, master and key are in `etc/salt` below `root`, a folder in the master's."""
        node = Node(self.folder / root, "minion", "", extension=False)
        del node.options["id"]
        node.config_dir = node.folder / "etc" / "salt"
        node.config_file = node.config_dir / "minion"
        node.configure(**self._link(root))
        with running(node._argv("salt-minion"), node.folder / "daemon.log", lambda: True):
            yield

    def _link(self, root: str) -> Options:
        """What a minion in that folder needs to reach this master's ports, and to do so promptly."""
        return {
            "master_port": self.options["ret_port"],
            "publish_port": self.options["publish_port"],
            "root_dir": str(self._shortcut / root),
            "sock_dir": "sockets",
            "acceptance_wait_time": 1,
            "recon_default": 100,
            "recon_randomize": False,
            "mine_enabled": False,
        }

    def _listens(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.options["ret_port"])) == 0

    def _await_minions(self) -> None:
        """A minion that is up can still miss the first jobs, so only an answer proves it ready."""
        deadline = time.monotonic() + 180
        while (ping := self.salt("*", "test.ping", "--timeout=3")).data != dict.fromkeys(self.minions, True):
            if time.monotonic() > deadline:
                raise RuntimeError(f"The minions did not answer; see the logs in {self.folder}:\n{ping}")


@contextmanager
def master(
    folder: Path,
    minions: Sequence[str] = ("a",),
    config: Options | None = None,
    minion_config: Options | None = None,
) -> Iterator[Master]:
    """Start a master and its minions, all with the extension. Each logs to `daemon.log` in its folder."""
    with ExitStack() as stack:
        # Salt keeps its sockets under `root_dir`, and a socket's path is limited to about 100 bytes.
        shortcut = Path(stack.enter_context(TemporaryDirectory(prefix="salt-"))) / "root"
        shortcut.symlink_to(folder.resolve())
        node = Master(folder, shortcut, config or {})
        node._add_minions(minions, minion_config or {})

        def start(program: str, owner: Node) -> None:
            log = owner.folder / "daemon.log"
            stack.enter_context(running(owner._argv(program), log, node._listens))

        start("salt-master", node)
        for minion in node.minions.values():
            start("salt-minion", minion)
        if minions:
            node._await_minions()
        yield node
