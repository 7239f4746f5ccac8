"""What only real Salt processes show."""

from sandbox.process import ROOT

KEYS = {"AWS_SECRET_ACCESS_KEY": "Canary7Secret", "AWS_SESSION_TOKEN": "Canary7Session"}


def test_the_example_is_previewed_and_applied_without_showing_a_secret(minion, strict_aws):
    minion.configure(waf_classic=strict_aws.settings)
    minion.set_pillar((ROOT / "examples" / "waf_classic.yaml").read_text())

    def call(*arguments, **options):
        result = minion.call(*arguments, log_level="debug", env=KEYS, **options)
        assert result.code == 0
        assert "ListWebACLs" in result.stderr
        for secret in ("Canary7", "Signature="):
            assert secret not in result.stdout + result.stderr
        return result.data

    preview = call("state.apply", "waf_classic", test=True)
    assert ({state["result"] for state in preview.values()}, strict_aws.tap.writes) == ({None}, [])
    assert strict_aws.tap.requests[0].headers["x-amz-security-token"] == "Canary7Session"
    applied = call("state.apply", "waf_classic")
    assert [state["changes"] for state in applied.values()] == [
        state["changes"] for state in preview.values()
    ]
    assert len(strict_aws.tap.writes) == 14
