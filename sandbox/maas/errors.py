"""The ways in which MAAS answers, other than with JSON and 200."""

from typing import Any

from sandbox.server import Reply

JSON = "application/json; charset=utf-8"
PLAIN = "text/plain; charset=utf-8"
HTML = "text/html; charset=utf-8"

# Clients have to cope with this page, so it is given as MAAS sends it.
_CONFLICT_PAGE = """\
<!DOCTYPE html PUBLIC "-//W3C//DTD XHTML 1.0 Transitional//EN" \
"http://www.w3.org/TR/xhtml1/DTD/xhtml1-transitional.dtd">
<html xmlns="http://www.w3.org/1999/xhtml" xml:lang="en" lang="en">
  <head>
    <title>Error: Conflict Error</title>
  </head>
  <body>
    <h2 class="p-heading--four">
      Conflict error. Try your request again, as it will most likely succeed.
    </h2>
  </body>
</html>
"""


def text(body: str, status: int = 200, content_type: str = PLAIN) -> Reply:
    return Reply(status, body.encode(), {"Content-Type": content_type})


def created(data: Any) -> Reply:
    return Reply.of_json(201, data, JSON)


class Refusal(Exception):
    """Ends a request. A string is sent as text, anything else as JSON."""

    def __init__(
        self, status: int, body: Any = "", headers: dict[str, str] | None = None, content_type: str = PLAIN
    ) -> None:
        super().__init__(status, body)
        self.reply = (
            text(body, status, content_type) if isinstance(body, str) else Reply.of_json(status, body, JSON)
        )
        self.reply.headers.update(headers or {})


def invalid(field: str, *messages: str) -> Refusal:
    return Refusal(400, {field: messages})


def missing(model: str) -> Refusal:
    return Refusal(404, f"No {model} matches the given query.")


def conflict(retry_after: bool = True) -> Refusal:
    """The database refused the transaction ten times. `Retry-After` is sent from MAAS 3.2."""
    return Refusal(409, _CONFLICT_PAGE, {"Retry-After": "5"} if retry_after else {}, HTML)
