"""The runner `maasng.accept_minions`: accepts the keys on a master that MAAS vouches for."""

import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import salt.key
from salt.utils.atomicfile import atomic_open

from saltinfra.boundary.ext_pillar import maas_call
from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Obj, dotted
from saltinfra.core.reading import Reader, flag, plain
from saltinfra.maas.minions.admission import Admission, Refused
from saltinfra.maas.minions.keys import same_key
from saltinfra.maas.session import MaasSession

log = logging.getLogger(__name__)

CONFIG_KEY = "maas_minions"
ACCEPTED, PENDING, DENIED, REJECTED = "minions", "minions_pre", "minions_denied", "minions_rejected"


def accept(config: Mapping[str, Any], id: object, pub: object, test: object) -> Obj:
    """The runner's result. The reactor shows it to nobody, so all of it is logged too."""
    result: Obj = {"result": True, "accepted": [], "refused": {}}
    scrubbed: Callable[[str], str] = str
    try:
        admission, is_test = _admission(config), flag("test", test)
        if pub is not None and id is None:
            raise InfraError("`pub` needs an `id`")
        operations = maas_call({}, config, admission.profile).operations
        scrubbed, maas = operations.scrubbed, operations.open()
        assert isinstance(maas, MaasSession)
        for minion in _waiting(config) if id is None else [str(id)]:
            try:
                admission.check_id(minion)
                held = _keys_of(config, minion)
                presented = [*held.get(PENDING, ()), *held.get(DENIED, ())] if pub is None else [str(pub)]
                if not presented:
                    raise Refused("no key of that id is pending or denied")
                key = admission.vouched_key(maas, minion, presented)
                _install(config, minion, key, is_test)
                result["accepted"].append(minion)
            except Refused as reason:
                log.warning("maasng.accept_minions: %r is not accepted: %s", minion, reason)
                result["refused"][minion] = str(reason)
        return result | ({"comment": "Nothing was changed, because of test=True."} if is_test else {})
    except Exception as error:
        message = scrubbed(str(InfraError.of(error)))
    log.error("maasng.accept_minions: %s", message)
    return result | {"result": False, "comment": message}


def _admission(config: Mapping[str, Any]) -> Admission:
    reader = Reader()
    admission = reader.read(Admission, plain(config.get(CONFIG_KEY) or {}), (CONFIG_KEY,))
    if admission is None:
        problems = "; ".join(f"`{dotted(failed.path)}` {failed.error}" for failed in reader.errors)
        raise InfraError(f"in the master's config, {problems}")
    return admission


def _waiting(config: Mapping[str, Any]) -> list[str]:
    with salt.key.Key(config) as keys:
        ids = keys.list_keys()
    return sorted({*ids[PENDING], *ids[DENIED]})


def _keys_of(config: Mapping[str, Any], id: str) -> dict[str, list[str]]:
    """The id's public keys, by their status. Salt 3008 can hold several denied ones."""
    with salt.key.Key(config) as keys:
        found = {status: by_id[id] for status, by_id in keys.key_str(id).items() if id in by_id}
    return {status: held if isinstance(held, list) else [held] for status, held in found.items()}


def _install(config: Mapping[str, Any], id: str, key: str, is_test: bool) -> None:
    """Make `key` the id's only key.

    Salt's own `accept` takes whichever key is waiting by then, and anyone can overwrite a denied key by
    presenting another. So the key that was checked is written instead.
    """
    held = _keys_of(config, id)
    if REJECTED in held:
        raise Refused("a key of that id has been rejected; delete it with `salt-key -d` to allow another")
    if is_test or any(same_key(key, accepted) for accepted in held.get(ACCEPTED, ())):
        return
    # A new session key shuts out whoever holds the old key. It makes every minion sign in again.
    rotates = config["rotate_aes_key"] and ACCEPTED in held
    with salt.key.Key({**config, "rotate_aes_key": rotates}) as keys:
        keys.delete_key(match_dict={status: [id] for status in held})
        if hasattr(keys, "cache"):  # from Salt 3008, keys need not be files
            keys.cache.store("keys", id, {"pub": key, "state": "accepted"})
        else:
            folder = getattr(keys, "pki_dir", config["pki_dir"])  # from Salt 3007, it may be a cluster's
            with atomic_open(str(Path(folder, ACCEPTED, id)), "w") as file:
                file.write(key)
        keys.event.fire_event({"result": True, "act": "accept", "id": id, "pub": key}, "salt/key")
    log.info("maasng.accept_minions: the key of %s is accepted", id)
