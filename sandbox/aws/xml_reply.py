"""Answers of the services that speak XML."""

from collections.abc import Mapping
from xml.etree.ElementTree import Element, tostring

from sandbox.aws.wire import Refusal
from sandbox.server import Reply


def element(name: str, content: object) -> Element:
    """A mapping becomes named children, a list holds elements, and anything else is text."""
    node = Element(name)
    if isinstance(content, Mapping):
        node.extend([element(key, value) for key, value in content.items()])
    elif isinstance(content, list):
        node.extend(content)
    else:
        node.text = str(content).lower() if isinstance(content, bool) else str(content)
    return node


def xml_reply(root: Element, status: int = 200, **headers: str) -> Reply:
    return Reply(status, tostring(root), {"Content-Type": "text/xml", **headers})


def xml_refusal(refusal: Refusal) -> Reply:
    error = {"Type": "Sender", "Code": refusal.code, "Message": refusal.message}
    return xml_reply(element("ErrorResponse", {"Error": error}), refusal.status)
