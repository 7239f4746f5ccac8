"""Confirms a deletion by reading, since MAAS's reply to it is empty and a proxy could have sent that."""

from saltinfra.core.errors import Failure, InfraError
from saltinfra.maas.client import MaasClient


def delete_surely(client: MaasClient, url: str) -> None:
    """Returns once a read shows that the object has gone, whoever deleted it."""
    try:
        client.delete(url)
    except InfraError as error:
        if error.status != 404 or not _is_gone(client, url):
            raise
        return
    try:
        is_gone = _is_gone(client, url)
    except InfraError as error:
        raise InfraError(f"the deletion could not be confirmed: {error}", Failure.LOST) from error
    if not is_gone:
        message = "MAAS still has it, though its deletion was answered with success; is a proxy in the way?"
        raise InfraError(message, Failure.LOST)


def _is_gone(client: MaasClient, url: str) -> bool:
    """MAAS's own 404 is plain text. A proxy that has lost its route answers 404 with a page."""
    try:
        client.get(url)
    except InfraError as error:
        if error.status != 404 or "an HTML page" in str(error):
            raise
        return True
    return False
