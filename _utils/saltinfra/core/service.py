"""One call's view of one server: its settings, its tree, and what has been read."""

import logging
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, ClassVar, Generic, TypeVar, cast

from saltinfra.core.errors import InfraError
from saltinfra.core.expansion import Expansion, ReadFile
from saltinfra.core.link import Link
from saltinfra.core.messages import did_you_mean
from saltinfra.core.only import narrowed
from saltinfra.core.plan import Events, Failed, Note, Obj, Path, prefixes
from saltinfra.core.planning.kind import K, Kind
from saltinfra.core.settings import Settings, Tree
from saltinfra.core.sources import Host, Source

log = logging.getLogger(__name__)

T = TypeVar("T", bound=Tree)
A = TypeVar("A")
R = TypeVar("R")


class Service(Generic[T]):
    """It makes no request until something is read, and lives for one call.

    Each service extends it twice. Its session adds the client, and is all that its kinds import. The service
    proper extends the session, and registers the kinds and writers.
    """

    settings_spec: ClassVar[type[Settings]]
    tree_spec: type[T]  # extends both `settings_spec` and Tree
    kinds: ClassVar[tuple[type[Kind[Any, Any]], ...]]  # the top-level ones, in the order of the report
    writers: ClassVar[dict[type, type]] = {}  # by kind, where the default of one request each will not do
    call_settings: ClassVar[tuple[str, ...]] = ()  # settings that any call may also give as arguments
    passing_tags: ClassVar[
        tuple[str, ...]
    ] = ()  # how the tags start that a half-built object has for a while

    def __init__(self, root: Path, declared: T, context: Obj, only: list[str] | None = None) -> None:
        self.root = root
        self.declared = declared  # the settings, and the whole tree
        self.tree = declared if only is None else narrowed(declared, root, only)  # the part to plan
        self.context = context  # lasts for a Salt run: sessions, tokens and the servers' health
        self.settings = cast(Settings, declared)
        self.link = Link(self.settings, context)
        self.is_partial = only is not None  # so nothing is pruned at the root, or called undeclared
        self.must_be_new: Path | None = None  # for `create_NOUN`: it is an error if this object exists
        self.secrets: set[str] = set()  # add any that are not in the tree
        # By entry, the digest of the script or image that it declares. A saved plan binds it.
        self.digests: dict[Path, str] = {}
        # By resource that has no entry of its own, such as a group's member, the entry that stands for it.
        self.declared_by: dict[Path, Path] = {}
        self.outputs: Obj = {}  # further keys for the result
        self.read_source: Callable[[Source], list[Host]] = lambda source: []  # set by the boundary
        # Whether the source's MAAS is reinstalling the machine of this name. Also set by the boundary.
        self.is_reinstalling: Callable[[Source, str], bool] = lambda source, hostname: False
        self.growing_sources: list[Source] = []  # in a preview: those that earlier changes add hosts to
        self.drained_by_then: set[str] = set()  # in a preview: the ids of the members that releases drain
        # By id, the kind and item of each member that a release has drained and the plan leaves as it is.
        self.kept_after_release: dict[str, tuple[Any, Any]] = {}
        self.returning: set[str] = set()  # the ids of those among them that `infra` restores in this run
        self._objections: list[Failed | Note] = []
        self._this_thread = threading.local()
        self._hosts: dict[str, list[Host]] = {}
        self._kinds: dict[type, Any] = {}
        self._reads: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.RLock] = {}

    @classmethod
    def expand(cls, tree: Obj, root: Path, read_file: ReadFile) -> Expansion:
        """Hook: write templates and files out as ordinary entries, before the tree is validated."""
        return Expansion(tree)

    def plan(self) -> Events:
        """The steps for the whole tree: `steps_for_all(self)`, and whatever the service adds."""
        raise NotImplementedError("a session has no kinds; use the service's class")

    def foreseen_failures(self) -> Events:
        """For `validate`: entries that will fail alone in a plan, as far as that shows without a server."""
        return iter(())

    def check_prune(self) -> Iterable[Failed | Note]:
        collections = {kind.place[-1]: self.kind(kind).collection for kind in self.kinds}
        for name in self.tree.prune:
            if name not in collections:
                hint = did_you_mean(name, collections) or f"; there are {', '.join(collections)}"
                yield Failed((*self.root, "prune"), InfraError(f"`{name}` is not a collection{hint}"))
            elif collections[name].entries is None and not self.is_partial:
                yield Note(
                    "warnings", (*self.root, "prune"), f"`{name}` is not declared, so it is not pruned"
                )

    def where_declared(self, path: Path) -> Path:
        """The place in the pillar that a path of the report comes from."""
        resource = next(filter(self.declared_by.__contains__, prefixes(path)), None)
        return (*self.declared_by[resource], *path[len(resource) :]) if resource else path

    def kind(self, kind: type[K]) -> K:
        """A top-level collection."""
        found: K = self._kinds.get(kind) or self._kinds.setdefault(kind, kind(self))
        return found

    def kind_called(self, noun: str) -> Kind[Any, Any]:
        """The same by its noun, for code that the kind's own file imports."""
        return self.kind(self.lineage(noun)[0])

    def cached(self, key: Hashable, read: Callable[[], R]) -> R:
        """Read once for all kinds and threads, until `forget`. That holds for a read that failed too."""
        reads = self._reads
        with self._locks.setdefault(key, threading.RLock()):
            if key not in reads:
                try:
                    reads[key] = read()
                except InfraError as error:
                    reads[key] = error
            if isinstance(reads[key], InfraError):
                raise reads[key]
            result: R = reads[key]
            return result

    def hosts(self, source: Source) -> list[Host]:
        """What a `*_from` source yields, once for the call. Ask first while planning, on Salt's thread."""
        key = repr(source)
        if key not in self._hosts:
            self._hosts[key] = self.read_source(source)
        return self.enough_hosts(source, self._hosts[key])

    def enough_hosts(self, source: Source, hosts: list[Host]) -> list[Host]:
        """Raises if they are fewer than the source's `min_count`, unless more are to come."""
        return hosts if source in self.growing_sources else source.enough(hosts)

    def hosts_read(self, source: Source) -> list[Host]:
        """What `hosts` has found, without asking again."""
        return self._hosts.get(repr(source), [])

    def server(self) -> dict[str, str]:
        """What tells this server, and the project or account on it, from any other. A saved plan keeps it."""
        raise NotImplementedError("each service's session says so")

    @property
    def objections(self) -> list[Failed | Note]:
        """What hooks add to the end of the plan."""
        return getattr(self._this_thread, "objections", self._objections)

    @contextmanager
    def tentatively(self) -> Iterator[None]:
        """For a reference that may fail, and that keeps nothing from being pruned."""
        before, self._this_thread.objections = self.objections, []
        try:
            with suppress(InfraError):
                yield
        finally:
            self._this_thread.objections = before

    def forget(self) -> None:
        self._reads = {}

    def each(self, function: Callable[[A], R], arguments: Iterable[A]) -> list[R]:
        """`map`, with as many requests under way as `concurrency` allows."""
        with ThreadPoolExecutor(self.settings.concurrency) as threads:
            return list(threads.map(function, arguments))

    def warn(self, message: str) -> None:
        """For functions whose result has no room for a warning."""
        log.warning("%s", message)

    @classmethod
    def lineage(cls, noun: str) -> list[type[Kind[Any, Any]]]:
        """The kind called `noun`, after its ancestors."""
        lines = [[kind] for kind in cls.kinds]
        for line in lines:
            if line[-1].noun == noun:
                return line
            lines += [[*line, child] for child in line[-1].children]
        raise InfraError(f"there is no kind `{noun}`{did_you_mean(noun, [line[-1].noun for line in lines])}")
