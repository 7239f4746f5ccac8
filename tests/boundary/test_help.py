"""What `sys.doc` and `sys.state_doc` say, and that the examples in it work."""

import inspect
import re
import shlex
from typing import Annotated

import pytest
import yaml
from pydantic import create_model
from salt.utils.args import parse_input

from docs.generate import regular
from docs.generate.reference import reference
from saltinfra.boundary.generated import KINDS
from saltinfra.core.spec import FIXED, Entry
from saltinfra.maas.region.zones import Zones
from saltinfra.maas.service import Maas
from sandbox.salt import LoadedSalt

MODULES = ("maas.*", *(f"{module}.*" for module in KINDS))


def command_line(text):
    """The function that the help's example calls, and its arguments."""
    line = re.search(r"CLI Example:\s+salt-call (.*)", text)[1]
    called, *words = (word for word in shlex.split(line) if not word.startswith("--"))
    return called, *parse_input(words, condition=False)


def test_a_functions_help_lists_its_parents_and_keys(minion):
    (text,) = minion.call("sys.doc", "octavia.create_member").data.values()
    for line in (
        "pool: The pool, by name or id.",
        "loadbalancer: The load balancer",
        "address (address; required to create; fixed): With the port",
        "weight (integer; default 1)",
        "profile (text): Another key",
        "CLI Example: salt-call octavia.create_member app3 pool=app address=10.30.0.33",
    ):
        assert line in text


def test_a_states_help_lists_its_keys_below_the_modules_own_summary(minion):
    shown = minion.call("sys.state_doc", "maasng.machine_present").data
    assert shown["maasng"].startswith("Canonical MAAS")
    assert "status (one of ready, deployed): Without it" in shown["maasng.machine_present"]
    assert "user_data (text or mapping; write-only; secret)" in shown["maasng.machine_present"]


def test_a_function_written_by_hand_lists_the_keys_that_it_takes(salt):
    shown = salt.call("sys.doc", "maasng.create_subnet", "maasng.create_interface", "waf_classic.apply")
    assert "\n  dns_servers (list of" in shown["maasng.create_subnet"]
    assert "\n  parents (list of" in shown["maasng.create_interface"]
    assert "\n  wait (true or false" in shown["waf_classic.apply"]


def test_every_function_describes_profile_and_test_and_has_an_example_that_fits(salt):
    shown = salt.call("sys.doc", *MODULES)
    assert len(shown) > 300
    for name, text in shown.items():
        assert (text.count("\n  profile ("), text.count("\n  test (")) == (1, 1), name
        called, args, kwargs = command_line(text)
        assert called == name
        inspect.signature(salt.function(name)).bind(*args, **kwargs)


def test_every_state_describes_profile_and_test_and_has_an_example(salt):
    shown = {name: text for name, text in salt.call("sys.state_doc", *MODULES).items() if "." in name}
    assert len(shown) > 100
    for name, text in shown.items():
        assert (text.count("\n  profile ("), text.count("\n  test (")) == (1, 1), name
        (state,) = yaml.safe_load(text.partition("Example::")[2]).values()
        assert name in state


def test_help_stays_the_same_when_salt_loads_a_file_again(salt):
    """Each of Salt's loaders runs the file again, in the same module."""
    before = salt.call("sys.doc", "maasng.create_zone")
    LoadedSalt(salt.folder).function("maasng.create_zone")
    assert salt.call("sys.doc", "maasng.create_zone") == before


def run_examples(salt, module, nouns):
    """Create, read and change each object in turn, and then delete them all."""

    def run(verb, noun):
        called, args, kwargs = command_line(salt.function(f"{module}.{verb}_{noun}").__doc__)
        return salt.call(called, *args, **kwargs)

    for noun in nouns.split():
        assert "create" in [change["action"] for change in run("create", noun)["changes"]], noun
        assert run("get", noun), noun
        assert run("update", noun)["errors"] == [], noun
    for noun in reversed(nouns.split()):
        assert "delete" in [change["action"] for change in run("delete", noun)["changes"]], noun


@pytest.mark.parametrize(
    ("module", "nouns"),
    [
        ("wafv2", "ip_set regex_pattern_set rule_group group_rule web_acl rule"),
        ("waf_classic", "regex_pattern_set condition rule rule_group web_acl"),
    ],
)
def test_the_examples_for_aws_work(salt, strict_aws, module, nouns):
    salt.config = {module: strict_aws.settings}
    run_examples(salt, module, nouns)


def test_the_examples_for_maas_work(region):
    subnets = {cidr: {"fabric": "datacentre"} for cidr in ("10.20.0.0/24", "10.30.0.0/24")}
    assert region.apply({"region": {"fabrics": {"datacentre": {}}, "subnets": subnets}})["errors"] == []
    nouns = "zone pool tag domain dns_record user package_repository commissioning_script space"
    run_examples(region.salt, "maasng", f"{nouns} vlan static_route reserved_ip device dhcp_snippet")


def test_the_examples_for_octavia_work(salt, project):
    salt.config = {"octavia": project.settings}
    run_examples(salt, "octavia", "loadbalancer pool member healthmonitor listener l7policy l7rule")


def test_the_first_argument_has_its_released_name(region, maas):
    region.call("create_fabric", "dc")
    region.call("create_vlan", vid=30, name="apps", fabric="dc")
    assert region.call("get_vlan", 30, fabric="dc")["name"] == "apps"
    with pytest.raises(TypeError, match=r"get_vlan\(\) missing .* 'vid'"):
        region.call("get_vlan", fabric="dc")


class Proxy(Entry):
    port: Annotated[int | None, FIXED] = None
    """Where it listens."""


class Proxies(Zones):
    """HTTP proxies.

    This paragraph is for developers.
    """

    noun, place, spec, required, example = "proxy", ("proxies",), Proxy, ("port",), ""


def test_a_kind_with_only_a_docstring_gets_functions_states_help_and_reference():
    class WithProxies(Maas):
        kinds = (*Maas.kinds, Proxies)
        tree_spec = create_model("WithProxiesTree", __base__=Maas.tree_spec, proxies=(dict[str, Proxy], {}))

    kinds = regular.kinds_of("maas", WithProxies)
    proxy = kinds["proxy"]
    assert [*proxy.functions] == ["list_proxies", "get_proxy", "create_proxy", "update_proxy", "delete_proxy"]
    assert [*proxy.states] == ["proxy_present", "proxy_absent"]
    assert (proxy.about, proxy.functions["create_proxy"].example) == ("HTTP proxies.", "NAME port=VALUE")
    assert proxy.keys.startswith("  port (integer; required to create; fixed): Where it listens.\n")
    page = reference("maas", WithProxies, kinds)
    assert "| HTTP proxies. |" in page
    assert "`maasng.create_proxy(name)`" in page
