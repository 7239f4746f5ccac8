"""`machine_templates` and `template`."""

import pytest

MACHINES = "maas:region:machines"
IPMI = {"power_type": "ipmi", "power_user": "admin", "power_pass": "from-template"}


def tree(templates, **machines):
    return {"region": {"machine_templates": templates, "machines": machines}}


def test_mappings_are_merged_and_lists_and_values_replace(region, maas):
    for tag in ("a", "b"):
        maas.post("tags/", name=tag)
    templates = {
        "base": {"power_parameters": IPMI, "tags": ["a"], "description": "Base"},
        "web": {"template": "base", "description": "Web"},
    }
    region.converge(
        tree(
            templates,
            one={"template": "web", "power_parameters": {"power_address": "198.51.100.1"}},
            two={"template": "web", "tags": ["b"], "description": None}
            | {"Power-Parameters": {"power_address": "198.51.100.2", "power_password": "its-own"}},
        )
    )
    held = {}
    for machine in maas.get("machines/"):
        power = maas.get(f"machines/{machine['system_id']}/", op="power_parameters")
        tags = set(machine["tag_names"]) & {"a", "b"}
        held[machine["hostname"]] = machine["description"], tags, power["power_user"], power["power_pass"]
    assert held == {"one": ("Web", {"a"}, "admin", "from-template"), "two": ("", {"b"}, "admin", "its-own")}


def test_an_error_names_the_template_that_the_key_came_from(region):
    templates = {
        "base": {"zoen": "a", "status": "up", "interfaces": {"eth0": {"mtu": 1}}},
        "web": {"template": "base", "interfaces": {"eth0": {"ip_address": "nonsense"}}},
    }
    errors = region.refused(tree(templates, one={"template": "web", "status": "down"}))
    assert {path: text.partition(" (from ")[2] for path, text in errors.items()} == {
        f"{MACHINES}:one:zoen": "template `base`)",
        f"{MACHINES}:one:status": "",
        f"{MACHINES}:one:interfaces:eth0:mtu": "template `base`)",
        f"{MACHINES}:one:interfaces:eth0:ip": "template `web`)",
    }


def test_an_error_of_the_plan_names_the_template_too(region, maas):
    maas.seed_machine("one")
    errors = region.refused(tree({"web": {"zone": "nowhere"}}, one={"template": "web"}))
    assert errors[f"{MACHINES}:one"].endswith("(from template `web`)")


@pytest.mark.parametrize(
    ("templates", "message"),
    [
        ({"web": {"template": "web"}}, "circle: web -> web"),
        ({"web": {"template": "b"}, "b": {"template": "web"}}, "circle: web -> b -> web"),
        ({"web": {"template": "gone"}}, "there is no template `gone`"),
        ({"webs": {}}, "there is no template `web`; did you mean `webs`?"),
        (None, "there is no template `web` in this tree"),
        ({"web": {"template": ["a", "b"]}}, "should be the name of one template"),
        ({"web": "text"}, "should be a mapping"),
        ({"web": {"zone": "a", "Zone": "b"}}, "`zone` is given twice"),
        ({"web": {"template": 0}, 40: {}} | {n: {"template": n + 1} for n in range(40)}, "32 levels deep"),
    ],
)
def test_a_template_that_cannot_be_used_is_refused_before_any_request(region, templates, message):
    assert message in "\n".join(region.refused(tree(templates, one={"template": "web"})).values())
    assert region.tap.requests == []


@pytest.mark.parametrize("machines", [{}, {"machines": None}])
def test_templates_alone_do_not_declare_that_there_are_no_machines(region, maas, machines):
    maas.seed_machine("one")
    region.unchanged({"prune": ["machines"], "region": {"machine_templates": {"web": {}}, **machines}})


def test_a_template_cannot_multiply_past_the_limit_of_a_pillar(region):
    machines = {f"m{n}": {"template": "web"} for n in range(200)}
    errors = region.refused(tree({"web": {"tags": ["a"] * 10_000}}, **machines))
    assert errors == {MACHINES: "with their templates, they hold more than 1,200,000 values"}
