"""HTTP for the services that we speak to directly: checked replies, and errors that name the cause."""

import codecs
import json
import logging
import re
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import quote, urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import NewConnectionError

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.json_list import NotAList, objects_in
from saltinfra.core.link import Link, not_the_api, too_slow
from saltinfra.core.messages import shortened
from saltinfra.core.plan import Obj
from saltinfra.core.settings import Settings

log = logging.getLogger(__name__)

Keep = Callable[[Obj], Obj]  # gives what is worth keeping of an object
PIECE = 2**18  # how many bytes of a long list are read at a time


def segment(name: object) -> str:
    """`name` as one part of a URL's path, whatever it holds."""
    if name in ("", ".", ".."):
        raise InfraError(f"{name!r} cannot be a name")
    return quote(str(name), safe="")


def quieten(*loggers: str) -> None:
    """These libraries write keys and signed headers to their debug logs."""
    for logger in map(logging.getLogger, loggers):
        if logger.level != logging.WARNING:  # `setLevel` visits every logger in the process
            logger.setLevel(logging.WARNING)


def gist(body: str) -> str:
    """A reply's text on one line; of an HTML page, its title or first words."""
    if not re.match(r"\s*<(!doctype|html|head|body|h1)", body, re.IGNORECASE):
        return shortened(" ".join(body.split()), 400)
    title = re.search(r"<title>([^<]+)", body, re.IGNORECASE)
    words = title[1] if title else re.sub(r"<[^<>]*>", " ", body[:5000])
    return f"an HTML page ({shortened(' '.join(words.split()))})"


class HttpClient:
    """Sends one request at a time through the link, and sorts what goes wrong."""

    def __init__(self, settings: Settings, context: Obj) -> None:
        self.link = Link(settings, context)
        self.settings = settings
        self.session = requests.Session()
        for scheme in ("http://", "https://"):
            self.session.mount(scheme, HTTPAdapter(pool_maxsize=settings.concurrency + 1))

    def reason(self, reply: requests.Response) -> str:
        """Hook: the server's own reason for a refusal."""
        return gist(reply.text)

    def failure(self, reply: requests.Response) -> Failure:
        """Hook: what a refusal allows next."""
        if reply.status_code in (502, 503, 504):
            return Failure.LOST
        if reply.status_code >= 500:
            return Failure.CRASHED
        return {404: Failure.STALE, 429: Failure.THROTTLED}.get(reply.status_code, Failure.REFUSED)

    def confirms(self, reply: requests.Response, body: Any) -> bool:
        """Hook: whether a success has the shape that its operation returns. `body` is its JSON, or None."""
        return True

    def send(self, method: str, url: str, keep: Keep | None = None, **options: Any) -> Any:
        """The reply's JSON, or its text where it is not JSON. `options` are those of requests.

        With `keep`, the reply must be a list of objects, and each goes through `keep` as it arrives.
        """
        parts = urlsplit(url)
        request = f"{method} {parts.path}{f'?{parts.query}' if parts.query else ''}"
        server = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        once = partial(self._send_once, request, server, method, url, keep, options)
        return self.link.request(server, request, once, is_write=method != "GET")

    def _send_once(
        self, request: str, server: str, method: str, url: str, keep: Keep | None, options: dict[str, Any]
    ) -> Any:
        timeout, verify = self.settings.request_timeout, self.settings.verify
        try:
            # A followed redirect would turn a write into a read that succeeds.
            with self.session.request(
                method,
                url,
                timeout=(min(timeout, 10), timeout),
                verify=verify,
                allow_redirects=False,
                stream=bool(keep),
                **options,
            ) as reply:
                return self._read(request, server, reply, keep)
        except requests.RequestException as error:
            raise _unanswered(request, server, error, timeout) from None

    def _read(self, request: str, server: str, reply: requests.Response, keep: Keep | None) -> Any:
        log.debug("%s: %s", request, reply.status_code)
        answered = f"{request} answered {reply.status_code}"
        if reply.is_redirect:
            raise InfraError(
                f"{answered}, a redirect to {reply.headers['Location']}; correct the URL", fatal=True
            )
        if not reply.ok:
            retry_after = reply.headers.get("Retry-After", "")
            raise InfraError(
                f"{answered}: {self.reason(reply) or reply.reason}",
                self.failure(reply),
                status=reply.status_code,
                fatal=reply.status_code == 401,
                retry_after=int(retry_after) if retry_after.isdigit() else 0,
            )
        if keep:
            text = codecs.iterdecode(reply.iter_content(PIECE), "utf-8-sig", errors="replace")
            try:
                return list(map(keep, objects_in(text)))
            except NotAList as error:
                shown = described(error.start, _is_json(error.start))
                raise not_the_api(request, server, reply.status_code, shown) from None
        try:
            body, is_json = reply.json(), True
        except requests.JSONDecodeError:
            body, is_json = None, False
        if not self.confirms(reply, body):
            raise not_the_api(request, server, reply.status_code, described(reply.text, is_json))
        return body if is_json else reply.text or None


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


def described(body: str, is_json: bool) -> str:
    """An unexpected reply, for a message. JSON may hold secrets, so it is not quoted."""
    if is_json or body.lstrip().startswith(("{", "[")):
        return "other JSON" if is_json else "broken JSON"
    text = gist(body)
    return text if text.startswith("an HTML page") else f"the text {shortened(text)!r}" if text else "nothing"


def _unanswered(request: str, server: str, error: requests.RequestException, timeout: float) -> InfraError:
    cause = getattr(error.args[0], "reason", None) if error.args else None
    if isinstance(error, requests.exceptions.SSLError):
        return InfraError(
            f"TLS with {server} failed: {cause or error}; `verify` can name a CA file", fatal=True
        )
    if isinstance(error, requests.ConnectTimeout) or isinstance(cause, NewConnectionError):
        why = "timed out" if isinstance(error, requests.Timeout) else str(cause).rpartition("] ")[2]
        return InfraError(f"cannot reach {server} for {request}: {why}", Failure.UNSENT, fatal=True)
    if isinstance(error, requests.Timeout):
        return too_slow(request, server, timeout)
    return InfraError(f"{request} got no whole reply from {server} ({type(error).__name__})", Failure.LOST)
