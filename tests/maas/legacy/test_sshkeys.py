import pytest
from salt.exceptions import CommandExecutionError

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"


def test_the_old_functions_keep_their_shapes_and_are_safe_to_repeat(region, maas):
    assert list(region.call("get_sshkey", KEY)) == ["error"]
    assert "would be added" in region.call("add_sshkey", KEY, test=True)["new"]
    assert region.call("add_sshkey", f"{KEY} me@host")["new"].endswith(" added")
    assert "no change" in region.call("add_sshkey", f"{KEY} elsewhere")["new"]
    (held,) = maas.get("account/prefs/sshkeys/")
    assert region.call("list_sshkeys") == {f"{KEY} me@host": held}
    assert region.call("get_sshkey", KEY) == held
    with pytest.raises(CommandExecutionError, match="should be a public key"):
        region.call("add_sshkey", "banana")


def test_the_states_name_is_a_label(region, maas):
    assert region.state("sshkey_present", "mine", test=True, sshkey=KEY)["result"] is None
    assert region.state("sshkey_present", "mine", sshkey=KEY)["changes"] == {"key": {"old": None, "new": KEY}}
    assert region.state("sshkey_present", "the same", sshkey=f"{KEY}\n")["changes"] == {}
    assert region.state("sshkey_absent", "mine", sshkey=KEY)["changes"]
    assert maas.get("account/prefs/sshkeys/") == []
    assert [len(region.call(f"{verb}_sshkey", KEY)["changes"]) for verb in ("create", "delete")] == [1, 1]
