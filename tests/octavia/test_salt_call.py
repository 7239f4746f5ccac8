"""Real `salt-call`, against the real Octavia."""

import pytest

from sandbox import tap
from sandbox.process import ROOT
from sandbox.server import Reply, free_port
from tests.octavia.trees import held_members, member, site, web


def test_the_example_is_previewed_applied_and_then_left_alone(minion, project):
    minion.configure(octavia=project.settings)
    minion.set_pillar((ROOT / "examples" / "octavia.yaml").read_text())

    def changes(**options):
        result = minion.call("state.apply", "octavia", "--retcode-passthrough", **options)
        assert result.code == 0, result.stdout + result.stderr
        return {
            key.split("_|-")[1]: state["changes"] for key, state in result.data.items() if state["changes"]
        }

    preview = changes(test=True)
    assert project.tap.writes == []
    assert preview["octavia:loadbalancers:site"]["pools:app:members:app2"]["new"]["weight"] == 5
    assert changes() == preview
    assert held_members(project, "app").keys() == {"app1", "app2"}
    project.tap.clear()
    assert (changes(), project.tap.writes) == ({}, [])


@pytest.mark.parametrize("is_right", [True, False])
@pytest.mark.parametrize("secret", ["password", "application_credential_secret"])
def test_no_secret_shows_in_a_log_or_result(minion, project, tmp_path, secret, is_right):
    if secret == "password":  # through the SDK, which reads clouds.yaml
        project.password += "" if is_right else "-wrong"
        canary = project.password
        project.write_clouds_yaml(tmp_path / "clouds.yaml")
        minion.configure(octavia={"cloud": "sandbox"})
    else:
        auth = project.application_credential()["auth"] | {"project_name": project.name}
        canary = auth[secret] = ("" if is_right else "wrong-") + auth[secret]
        minion.configure(octavia={"auth": auth})
    minion.set_pillar({"octavia": site()})
    env = {"OS_CLIENT_CONFIG_FILE": str(tmp_path / "clouds.yaml"), "PYTHONVERBOSE": "1"}
    result = minion.call("state.apply", "octavia", test=True, log_level="debug", env=env)
    output = result.stdout + result.stderr
    assert (result.code == 0, "does not accept the credentials" not in output) == (is_right, is_right)
    assert "POST /v3/auth/tokens" in output
    tokens = {request.headers.get("x-auth-token") for request in project.tap.requests} - {None}
    assert len(tokens) == is_right
    assert [text for text in (canary, *tokens) if text in output] == []
    assert ("import 'openstack.config'" in output) == (secret == "password")


@pytest.mark.parametrize("trouble", ["down", "proxy", "twice"])
def test_trouble_gives_a_message_and_a_non_zero_exit(minion, project, trouble):
    settings = project.settings
    if trouble == "down":
        settings["auth"]["auth_url"] = f"http://127.0.0.1:{free_port()}/v3"
    page = Reply(502, b"<html><title>Bad Gateway</title></html>")
    project.tap.inject(tap.answer(page), lambda request: "lbaas" in request.path, times=float("inf"))
    minion.set_pillar(
        {"octavia": settings | web({"a": member(1), "b": member(1 if trouble == "twice" else 2)})}
    )
    result = minion.call("state.apply", "octavia")
    output = result.stdout + result.stderr
    assert (result.code, "Traceback" in output, project.tap.writes) == (1, False, [])
    words = {"down": "Connection refused", "proxy": "an HTML page (Bad Gateway)", "twice": "declared twice"}
    assert words[trouble] in output
