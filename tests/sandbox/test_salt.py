def test_salt_call_renders_pillar_into_a_state(minion):
    minion.set_pillar({"greeting": "grüß {{ dich }}"})
    minion.write_sls("say.it", "x: {test.fail_without_changes: [name: {{ pillar.greeting | json }}]}")
    result = minion.call("state.apply", "say.it")
    assert (result.code, result.stderr) == (1, "[ERROR   ] Failure!\n")
    assert [state["name"] for state in result.data.values()] == ["grüß {{ dich }}"]


def test_the_checkout_is_served_without_its_hidden_folders(minion):
    files = minion.call("cp.list_master").data
    assert "setup.cfg" in files
    assert [name for name in files if name.startswith(".")] == []


def test_loaded_salt_sees_only_the_current_pillar_and_config(salt):
    salt.pillar, salt.config = {"a": {"b": 1}}, {"c": 2, "timeout": 99}
    assert [salt.call("config.get", key) for key in ("a:b", "c", "timeout")] == [1, 2, 99]
    assert salt.state("test.check_pillar", present="a")["result"] is True
    salt.pillar, salt.config = {}, {}
    assert [salt.call("config.get", key, "none") for key in ("a:b", "c")] == ["none", "none"]
    assert salt.call("config.get", "timeout") != 99
    assert salt.state("test.check_pillar", present="a")["result"] is False


def test_test_mode_reaches_states_and_functions_for_one_call(salt):
    results = [salt.state("test.succeed_with_changes", test=test)["result"] for test in (True, False, True)]
    assert results == [None, True, None]
    assert salt.call("config.get", "test") is False
    salt.config = {"test": True}
    assert salt.call("config.get", "test") is True
