import pytest
from salt.exceptions import CommandExecutionError

from saltinfra.maas.machines.logs import MOST_CHARACTERS
from sandbox.maas.nodes.lifecycle import DISK_TEST


@pytest.fixture
def log(salt, maas):
    salt.config["maas"] = maas.settings
    return lambda *args, **kwargs: salt.call("maasng.machine_log", *args, **kwargs)


@pytest.fixture
def installer(maas, log):
    """What `machine_log` makes of an installer's output."""
    maas.seed_machine("web", "Deployed")

    def shown(output, **kwargs):
        maas.machine("web").installation.scripts[0].output = output
        (script,) = log("web", "installation", **kwargs)["installation"]["scripts"]
        return script["output"], script["truncated"]

    return shown


def test_a_failed_installation_is_shown_after_commissioning_and_testing(make_maas, salt):
    maas = make_maas(manual=True)
    salt.config["maas"] = maas.settings
    maas.seed_machine("web", "Deploying")
    maas.installation_fails("web")
    runs = salt.call("maasng.machine_log", "web.maas")
    assert list(runs) == ["commissioning", "testing", "installation"]
    assert runs["installation"]["status"] == "Failed"
    assert "Installation failed" in runs["installation"]["scripts"][0]["output"]
    assert [request.method for request in maas.tap.requests] == ["GET"] * 4


def test_one_script_is_shown_for_each_disk(make_maas, salt):
    maas = make_maas(manual=True)
    salt.config["maas"] = maas.settings
    maas.post(f"machines/{maas.seed_machine('web')}/", op="commission")
    maas.commissioning_finishes("web", fail=DISK_TEST)
    runs = salt.call("maasng.machine_log", "web", script=DISK_TEST, lines=1)
    assert list(runs) == ["testing"]
    assert runs["testing"]["scripts"][0] == {
        "name": DISK_TEST,
        "disk": "sda",
        "status": "Failed",
        "exit_status": 3,
        "output": "error: the check failed",
        "truncated": True,
    }


def test_what_never_ran_is_left_out(maas, log):
    maas.seed_machine("new", "New")
    maas.seed_machine("ready")
    assert (log("new"), list(log("ready"))) == ({}, ["commissioning", "testing"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"name": "nobody"}, "there is no machine `nobody`"),
        ({"type": "Installation"}, "has had no installation yet"),
        ({"type": "deploy"}, "`type`: .*'commissioning', 'testing' or 'installation'"),
        ({"script": DISK_TEST[:-1]}, f"did you mean `{DISK_TEST}`"),
        ({"script": ""}, "`script`"),
        ({"lines": 0}, "`lines`"),
    ],
)
def test_a_mistake_is_named(maas, log, arguments, message):
    maas.seed_machine("ready")
    with pytest.raises(CommandExecutionError, match=message):
        log(**{"name": "ready"} | arguments)


def test_output_sends_no_escape_codes_and_no_password_of_a_url(installer):
    output = "\x1b[1;31mred\x1b[0m\r\n\x1b]0;title\x07\x9b2J\u202e\x00\n1%\r2%\té http://me:hunter22@proxy/\n"
    expected = ["red", r"\x1b]0;title\x07\x9b2J\u202e\x00", "1%", "2%\té http://me:(hidden)@proxy/"]
    assert installer(output) == ("\n".join(expected), False)


def test_the_last_lines_are_kept(installer):
    output = "".join(f"{number}\n" for number in range(100))
    assert installer(output, lines=2) == ("98\n99", True)
    assert installer(output, lines=100) == (output.rstrip(), False)


@pytest.mark.parametrize("filler", ["x" * 2 * MOST_CHARACTERS, "\x00" * (MOST_CHARACTERS // 2)], ids=len)
def test_one_long_line_is_cut(installer, filler):
    output, truncated = installer(filler + "end")
    assert (len(output), output[-3:], truncated) == (MOST_CHARACTERS, "end", True)


def test_all_scripts_share_the_limit(maas, log):
    maas.seed_machine("web")
    for script in maas.machine("web").commissioning.scripts:
        script.output = "line\n" * (MOST_CHARACTERS // 5)
    scripts = log("web", "commissioning", lines=10**9)["commissioning"]["scripts"]
    assert len(scripts) > 1
    assert MOST_CHARACTERS / 2 < sum(len(script["output"]) for script in scripts) <= MOST_CHARACTERS
