"""Settings, groups, users, keys, repositories and scripts; and all of the region's kinds together."""

import base64
import copy

import pytest
import yaml
from salt.exceptions import CommandExecutionError

from sandbox import tap
from sandbox.server import Reply

AT = "maas:region:"
SCRIPT = "#!/bin/sh\necho hello\n"


def tree(prune=(), **region):
    return {"region": region} | ({"prune": list(prune)} if prune else {})


def public_key(seed, comment=""):
    blob = b"\0\0\0\x0bssh-ed25519\0\0\0 " + bytes([seed]) * 32
    return f"ssh-ed25519 {base64.b64encode(blob).decode()} {comment}".strip()


def setting(maas, name):
    return maas.get("maas/", op="get_config", name=name)


def names(maas, path, field="name"):
    return sorted(obj[field] for obj in maas.get(path))


def everything():
    return tree(
        maas_config={"upstream_dns": ["192.0.2.53"], "active_discovery_interval": 600, "ntp_servers": []},
        zones={"row a": {"description": "First row\n"}},
        pools={"no": {"description": "{{ x }}"}},
        tags={"010": {"comment": "Big", "definition": "//node", "kernel_opts": "quiet"}},
        domain="site.example.org",
        domains={
            "lab.example.org": {
                "ttl": 300,
                "records": {"@": {"A": "10.30.0.5", "MX": "10 mx", "ttl": 60}, "www": {"CNAME": "site"}},
            }
        },
        users={"bob": {"email": "bob@example.org", "password": "s3cret-word", "admin": "yes"}},
        sshprefs=[public_key(1, "me@host")],
        package_repositories={
            "tools": {"url": "http://example.org/apt", "components": "main, extra", "key": "KEY\n"},
            "ports_archive": {"disabled_pockets": "backports"},
        },
        commissioning_scripts={"60-hello": {"script": SCRIPT, "timeout": 90, "tags": "a"}},
        subnets={"apps": {"cidr": "10.30.0.0/24"}},
        static_routes={"out": {"source": "apps", "destination": "10.20.0.0/24", "gateway_ip": "10.30.0.1"}},
        reserved_ips={"10.30.0.45": {"mac": "00-00-5E-00-53-45", "comment": "Printer"}},
        devices={"sw1": {"mac": "00:00:5e:00:53:f0", "zone": "row a", "interface": {"ip": "10.30.0.40"}}},
        dhcp_snippets={"lease": {"value": "default-lease-time 600;\n", "subnet": "apps"}},
    )


def test_an_export_changes_nothing_and_rebuilds_the_region(region, runs, make_maas):
    report = region.converge(everything())
    exported = yaml.safe_load(yaml.safe_dump(region.call("export")))["maas"]
    assert "s3cret-word" not in repr([report, exported])
    found = exported["region"]
    assert found["maas_config"] == {
        "active_discovery_interval": 600,
        "ntp_servers": "",
        "upstream_dns": "192.0.2.53",
    }
    assert (found["domain"], found["sshprefs"]) == ("site.example.org", [public_key(1, "me@host")])
    assert found["package_repositories"]["ports_archive"] == {"disabled_pockets": ["backports"]}
    assert list(found["commissioning_scripts"]) == ["60-hello"]
    assert region.unchanged(exported)["undeclared"] == []

    other, with_secret = runs("maasng", "maas", make_maas()), copy.deepcopy(exported)
    with_secret["region"]["users"]["bob"]["password"] = "another"
    other.converge(with_secret)
    assert other.call("export")["maas"] == exported


def test_everything_goes_in_one_run_and_stays_gone(region, maas):
    site = everything()
    region.converge(site)
    gone = {key: value for key, value in site["region"].items() if key not in ("domain", "sshprefs")}
    gone["package_repositories"].pop("ports_archive")
    for key, entries in gone.items():
        for name, entry in entries.items():
            entries[name] = ({} if key == "maas_config" else entry) | {"absent": True, "prune": True}
    region.converge(tree(**gone, sshprefs=[{"key": public_key(1), "absent": True}]))
    left = region.call("export", kind=[*gone])["maas"]["region"]
    assert sorted(left) == ["package_repositories", "subnets", "users"]
    assert (sorted(left["users"]), maas.get("ipaddresses/")) == (["admin", "alice"], [])


@pytest.mark.parametrize("fault", [tap.lose_reply, tap.answer(Reply(500), after_write=True)])
def test_a_write_that_seems_to_fail_is_not_repeated(region, maas, simulated_clock, fault):
    preview = region.plan(everything())
    maas.tap.inject(fault, lambda request: request.is_write, times=float("inf"))
    applied = region.apply(everything())
    assert (applied["errors"], applied["changes"]) == ([], preview["changes"])
    assert len(maas.tap.writes) == len(preview["changes"])
    region.unchanged(everything())


def test_prune_spares_what_maas_owns(region, maas):
    maas.post("tags/", name="salt-hold")
    maas.post("zones/", name="old")
    kinds = ["zones", "pools", "tags", "domains", "users", "maas_config"]
    kinds += ["package_repositories", "commissioning_scripts"]
    report = region.converge(tree(kinds, **{kind: {} for kind in kinds}))
    assert [change["path"] for change in report["changes"]] == [f"{AT}zones:old", f"{AT}users:alice"]


@pytest.mark.parametrize(
    ("only", "reads"),
    [
        ("maas_config:upstream_dns", ["maas/?op=get_config&name=upstream_dns"]),
        ("sshprefs", ["account/prefs/sshkeys/"]),
        ("domain", ["domains/"]),
        ("domains:*:records:www", ["domains/", "dnsresources/?domain=lab.example.org&name=www"]),
    ],
)
def test_only_reads_what_it_needs(region, maas, only, reads):
    region.apply(everything())
    region.unchanged(everything(), only=AT + only)
    assert [request.target.partition("2.0/")[2] for request in maas.tap.requests] == reads


@pytest.mark.parametrize(
    ("declared", "path", "message"),
    [
        ({"maas_config": {"upstream_dns": None}}, "maas_config:upstream_dns", "write `[]`"),
        ({"maas_config": {"upstream_dns": "10.0.0.256"}}, "maas_config:upstream_dns", "not an IP address"),
        ({"maas_config": {"node_timeout": "soon"}}, "maas_config:node_timeout", "whole number"),
        ({"maas_config": {"curtin_verbose": "maybe"}}, "maas_config:curtin_verbose", "true or false"),
        ({"maas_config": {"theme": "a", "Theme": "b"}}, "maas_config:Theme", "declared twice"),
        ({"domain": "not a domain"}, "domain:name", "not a domain name"),
        ({"domain": "a.org", "domains": {"A.org": {"absent": True}}}, "domains:A.org", "the default"),
        ({"domains": {"a.org": {"records": {"www.a.org": {}}}}}, "domains:a.org:records:www.a.org", "label"),
        ({"domains": {"a": {"records": {"x": {"MX": "mail"}}}}}, "domains:a:records:x:MX", "10 mail."),
        ({"domains": {"a": {"records": {"x": {"A": "::1"}}}}}, "domains:a:records:x:A", "under AAAA"),
        ({"domains": {"a": {"records": {"x": {"CNAME": "a,b"}}}}}, "domains:a:records:x:CNAME", "only"),
        ({"sshprefs": ["-----BEGIN PRIVATE KEY-----\nSECRET"]}, "sshprefs:0", "a public key"),
        ({"users": {"a": {"email": "x@y"}, "b": {"email": "x@y"}}}, "users:b", "declared twice"),
        ({"devices": {"a_b": {}}}, "devices:a_b", "not a hostname"),
        ({"dhcp_snippets": {"a": {"node": "n", "subnet": "s"}}}, "dhcp_snippets:a:node", "keep one"),
        ({"maas_config": {"remote_syslog": "log:port"}}, "maas_config:remote_syslog", "should be a host"),
        ({"commissioning_scripts": {"a": "salt://a"}}, "commissioning_scripts:a:file", "on the minion"),
    ],
)
def test_bad_input_is_refused_without_a_server(region, maas, declared, path, message):
    report = region.call("validate", tree(**declared))
    assert message in region.errors(report)[AT + path]
    assert "SECRET" not in repr(report)
    assert maas.tap.requests == []


def test_settings_are_read_as_people_type_them(region, maas):
    typed = {
        "upstream_dns": "192.0.2.1, 2001:DB8:0::1",
        "Enable-HTTP-Proxy": "no",
        "dnssec_validation": False,
        "active_discovery_interval": "600",
        "default_storage_layout": "LVM",
        "default_min_hwe_kernel": "",
        "main_archive": "http://mirror.example.org/ubuntu/",
    }
    assert len(region.converge(tree(maas_config=typed))["changes"]) == 6
    held = [setting(maas, name.lower().replace("-", "_")) for name in typed]
    assert held == ["192.0.2.1 2001:db8::1", False, "no", "600", "lvm", "", typed["main_archive"]]
    region.converge(tree(maas_config={"enable_http_proxy": None, "upstream_dns": []}))
    assert (setting(maas, "enable_http_proxy"), setting(maas, "upstream_dns")) == (True, "")


def test_a_setting_that_the_server_lacks_fails_alone_and_names_the_version(region, maas):
    report = region.apply(tree(maas_config={"ntp_server": "a", "maas_name": "lab"}))
    assert region.errors(report) == {
        f"{AT}maas_config:ntp_server": "MAAS 3.7 has no setting `ntp_server`; did you mean `ntp_servers`?"
    }
    assert setting(maas, "maas_name") == "lab"


def test_the_default_series_follows_the_default_os(region, maas):
    maas.add_image("9", os="centos")
    maas.tap.inject(tap.delay(0.1), lambda request: b"default_osystem" in request.body)
    region.converge(tree(maas_config={"default_distro_series": 9, "default_osystem": "centos"}))
    assert setting(maas, "default_distro_series") == "9"


def test_a_series_is_set_after_the_run_has_imported_it(runs, make_maas, simulated_clock):
    maas = make_maas(clock=simulated_clock)
    maas.offer_images("focal")
    focal = {
        "url": maas.get("boot-sources/")[0]["url"],
        "os": "ubuntu",
        "release": "focal",
        "arches": "amd64",
    }
    site = tree(maas_config={"default_distro_series": "focal"}, boot_sources_selections={"focal": focal})
    runs("maasng", "maas", maas).converge(site)
    assert setting(maas, "default_distro_series") == "focal"


def test_passwords_in_settings_and_urls_are_never_shown(region, maas):
    site = tree(
        maas_config={"vcenter_password": "hunter-1", "http_proxy": "http://u:hunter-2@example.org:3128"},
        package_repositories={"private": {"url": "https://u:hunter-3@example.org/apt"}},
    )
    results = [region.converge(site), region.call("export"), region.call("list_settings")]
    assert "hunter" not in repr([*results, region.call("get_setting", "http_proxy")])
    assert setting(maas, "vcenter_password") == "hunter-1"
    maas.tap.inject(tap.answer(Reply(400, b"hunter-4 is refused")), lambda request: request.is_write)
    failed = [
        region.call("update_setting", "vcenter_password", "hunter-4"),
        region.call("update_setting", "vcenter_password", "hunter-6", misspelt=1),
        region.call("update_package_repository", "missing", url="https://u:hunter-5@example.org/"),
    ]
    assert [report["result"] for report in failed] == [False] * 3
    assert "hunter" not in repr(failed)
    with pytest.raises(CommandExecutionError, match="is a secret"):
        region.call("get_setting", "vcenter_password")


def test_an_export_leaves_out_what_holds_a_url_s_password_and_so_overwrites_none(region, caplog):
    url = "http://u:canary@example.org/"
    site = tree(
        maas_config={"http_proxy": url},
        tags={"t": {"kernel_opts": f"fetch={url}"}},
        domains={"maas": {"records": {"www": {"TXT": ["plain", url]}}}},
        package_repositories={"main_archive": {"url": url}},
        commissioning_scripts={"s": {"script": f"#!/bin/sh\ncurl {url}\n"}},
        dhcp_snippets={"d": {"value": f'filename "{url}";'}},
        subnets={"10.20.0.0/24": {"description": url}},
    )
    report, exported = region.converge(site), region.call("export")["maas"]
    assert "canary" not in repr([report, exported]) + caplog.text
    assert caplog.text.count("a URL with a password") == 7
    region.unchanged(exported)


def test_drift_is_repaired(region, maas):
    region.converge(everything())
    maas.put("zones/row%20a/", description="x")
    maas.put("resourcepool/no/", description="x")
    maas.put("tags/010/", kernel_opts="")
    maas.put("package-repositories/tools/", components="other")
    maas.put("scripts/60-hello", script="#!/bin/false", timeout=1)
    maas.post("maas/", op="set_config", name="upstream_dns", value="192.0.2.9")
    assert [change["action"] for change in region.converge(everything())["changes"]] == ["update"] * 6
    assert maas.get("zones/row%20a/")["description"] == "First row"
    assert maas.get("resourcepool/no/")["description"] == "{{ x }}"
    assert maas.get("tags/010/")["kernel_opts"] == "quiet"
    assert maas.get("package-repositories/tools/")["components"] == ["main", "extra"]
    assert maas.get("scripts/60-hello", op="download") == SCRIPT


def test_a_tag_is_renamed_by_its_old_name_as_id(region, maas):
    maas.post("tags/", name="old")
    region.converge(tree(tags={"new": {"id": "old"}}))
    assert names(maas, "tags/") == ["new"]


def test_what_maas_would_refuse_shows_in_the_preview(region):
    absent = {"absent": True}
    errors = region.refused(
        tree(
            zones={"default": absent},
            pools={"default": absent},
            domains={"maas": absent},
            users={"admin": absent, "bob": {"email": "alice@example.com", "password": "x"}, "eve": {}},
            package_repositories={"main_archive": absent},
            commissioning_scripts={"maas-lshw": absent, "a": "/no/such/file", "b": {"script": "echo"}},
        )
    )
    assert len(errors) == 10
    assert "the address of the user `alice`" in errors[f"{AT}users:bob"]
    assert "`email`, `password`" in errors[f"{AT}users:eve"]
    assert "cannot read /no/such/file" in errors[f"{AT}commissioning_scripts:a"]


def test_a_user_is_only_changed_by_replacing_them(region, maas):
    alice = {"email": "alice@example.com", "is_superuser": True, "password": "example"}
    assert "`replace: true`" in region.refused(tree(users={"alice": alice}))[f"{AT}users:alice"]
    region.converge(tree(users={"alice": alice | {"replace": True, "transfer_resources_to": "admin"}}))
    assert maas.get("users/alice/")["is_superuser"] is True
    assert maas.tap.writes[0].query == {"transfer_resources_to": ["admin"]}


def test_a_key_is_its_type_and_body(region, maas):
    for key in (f"  {public_key(1)}  old \n", public_key(2, "one"), public_key(2, "two")):
        maas.post("account/prefs/sshkeys/", key=key)
    keys = [public_key(1, "new"), None, public_key(3, "a, b"), public_key(3, "again")]
    assert len(region.converge(tree(sshprefs=keys))["undeclared"]) == 1
    assert len(maas.tap.writes) == 1
    region.converge(tree(["sshprefs"], sshprefs=f"{public_key(1)}\r\n\r\n{public_key(3)}\r\n"))
    assert names(maas, "account/prefs/sshkeys/", "id") == [1, 4]
    for empty_loop in (None, [None], ""):
        assert (
            "is empty" in region.unchanged(tree(["sshprefs"], sshprefs=empty_loop))["warnings"][0]["comment"]
        )


def test_a_repositorys_lists_can_be_emptied(region, maas):
    tools = {"name": "Tools", "url": "ppa:a/b", "arches": "ARM64", "disabled_pockets": ["updates"]}
    region.converge(tree(package_repositories={"t": tools}))
    region.converge(tree(package_repositories={"t": tools | {"arches": [], "disabled_pockets": []}}))
    held = maas.get("package-repositories/Tools/")
    assert (held["arches"], held["disabled_pockets"]) == (["amd64", "i386"], [])


def test_a_list_that_maas_cannot_empty_is_drift_unless_the_repository_is_replaced(region, maas):
    tools = {"url": "ppa:a/b", "distributions": "noble", "components": "main"}
    region.converge(tree(package_repositories={"t": tools}))
    emptied = tools | {"components": [], "key": "KEY"}
    (drift,) = region.converge(tree(package_repositories={"t": emptied}))["drift"]
    assert (drift["old"], drift["new"]) == ({"components": ["main"]}, {"components": []})
    assert maas.get("package-repositories/t/")["key"] == "KEY"
    assert region.converge(tree(package_repositories={"t": emptied | {"replace": True}}))["drift"] == []
    held = maas.get("package-repositories/t/")
    assert (held["distributions"], held["components"]) == (["noble"], [])


@pytest.mark.parametrize(
    ("name", "keys", "reason"),
    [
        ("ports_archive", {"enabled": False}, "neither deletes nor disables"),
        ("main_archive", {"components": "main"}, "takes `disabled_components`"),
        ("main_archive", {"disabled_pockets": "proposed"}, "only updates, security, backports"),
        ("own", {"url": "ppa:a/b", "disabled_components": "universe"}, "takes `components`"),
    ],
)
def test_what_maas_refuses_of_a_repository_fails_in_the_preview(region, name, keys, reason):
    assert (
        reason in region.refused(tree(package_repositories={name: keys}))[f"{AT}package_repositories:{name}"]
    )


def with_header(*lines):
    fence = "# --- {} MAAS 1.0 script metadata ---\n".format
    return "#!/bin/sh\n" + fence("Start") + "".join(f"# {line}\n" for line in lines) + fence("End") + "true\n"


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("name: other", "header has `name: other`"),
        ("description: Theirs", "header has `description: Theirs`"),
        ("script_type: testing", "header has `script_type: testing`"),
        ("name: [", "header is not valid YAML"),
    ],
)
def test_a_script_whose_header_contradicts_its_entry_fails_in_the_preview(region, line, reason, exists):
    if exists:
        region.converge(tree(commissioning_scripts={"s": {"script": SCRIPT, "description": "Ours"}}))
    entry = {"script": with_header(line), "description": "Ours"}
    assert reason in region.refused(tree(commissioning_scripts={"s": entry}))[f"{AT}commissioning_scripts:s"]


def test_a_script_whose_header_agrees_with_its_entry_converges(region, maas):
    script = with_header("name: s", "script_type: commissioning", "description: >", "  Two", "  lines")
    region.converge(tree(commissioning_scripts={"s": {"script": script, "description": "Two lines"}}))
    assert maas.get("scripts/s")["description"].strip() == "Two lines"


@pytest.mark.parametrize("name", ["60 hello", "60", "None"])
def test_a_script_name_that_maas_refuses_fails_in_the_preview(region, name):
    assert "no script name" in "".join(
        region.refused(tree(commissioning_scripts={name: {"script": SCRIPT}})).values()
    )


@pytest.mark.parametrize(
    ("name", "typed", "held"),
    [
        ("remote_syslog", "Log.example.org", "log.example.org:514"),
        ("remote_syslog", "192.0.2.9:5514", "192.0.2.9:5514"),
        ("remote_syslog", "2001:db8::9", "[2001:db8::9]:514"),
        ("ntp_servers", "2001:DB8:0::1 ntp.example.org", "2001:db8::1 ntp.example.org"),
        ("dns_trusted_acl", ["2001:DB8:0::/64"], "2001:db8::/64"),
    ],
)
def test_a_setting_that_maas_respells_is_written_once(region, maas, name, typed, held):
    region.converge(tree(maas_config={name: typed}))
    assert setting(maas, name) == held


@pytest.mark.parametrize(("times", "held"), [(1, "lab"), (float("inf"), "maas")])
def test_a_setting_is_reported_only_once_maas_holds_it(region, maas, simulated_clock, times, held):
    maas.tap.inject(tap.answer(Reply(200, b"OK")), lambda request: request.is_write, times=times)
    report = region.apply(tree(maas_config={"maas_name": "lab"}))
    assert (setting(maas, "maas_name"), bool(report["changes"])) == (held, held == "lab")
    assert ("proxy" in repr(report["errors"])) == (held == "maas")


def warnings(report):
    return "\n".join(note["comment"] for note in report["warnings"])


def test_the_preview_names_the_nodes_that_a_change_of_their_zone_tag_or_domain_reaches(region, maas):
    maas.post("zones/", name="z")
    maas.post("tags/", name="t")
    for hostname in "kept", "moved":
        system_id = maas.seed_machine(hostname)
        maas.put(f"machines/{system_id}/", zone="z")
        maas.post("tags/t/", op="update_nodes", add=system_id)
    gone = tree(zones={"z": {"absent": True}}, machines={"moved": {"zone": "default"}})
    assert warnings(region.plan(gone)) == "MAAS moves its machines to the default zone: kept"
    assert warnings(region.plan(tree(tags={"t": {"absent": True}}))) == "MAAS takes the tag from kept, moved"
    assert "among kept, moved" in warnings(region.plan(tree(tags={"t": {"definition": "//node"}})))
    assert "FQDN of kept, moved" in warnings(region.plan(tree(domain="lab.org")))


def test_a_user_who_owns_something_goes_only_with_an_heir(region, maas):
    bob = {"email": "bob@example.org", "password": "example", "admin": True}
    region.converge(tree(users={"bob": bob}))
    region.salt.config["maas"] = maas.settings | {"token": maas.token_of("bob")}
    region.converge(tree(domains={"maas": {"records": {"www": {"A": "10.20.0.50"}}}}))
    region.salt.config["maas"] = maas.settings
    assert "still owns 10.20.0.50" in region.refused(tree(users={"bob": {"absent": True}}))[f"{AT}users:bob"]
    report = region.converge(tree(users={"bob": {"absent": True, "transfer_resources_to": "admin"}}))
    assert warnings(report) == "MAAS gives `admin` what this user owns: 10.20.0.50"


def test_opnfv_s_architectures_are_accepted_with_a_warning(region, maas):
    assert "does nothing" in warnings(region.converge(tree(opnfv_arches="amd64 arm64", zones={"z": {}})))
    assert "z" in names(maas, "zones/")


def test_a_script_saved_on_windows_is_uploaded_clean_and_shown_as_a_digest(region, maas, tmp_path):
    (file := tmp_path / "hello").write_bytes(SCRIPT.replace("\n", "\r\n").encode("utf-8-sig"))
    report = region.converge(tree(commissioning_scripts={"60%hello": str(file)}))
    assert maas.get("scripts/60%25hello", op="download") == SCRIPT
    assert maas.get("scripts/60%25hello")["type_name"] == "Commissioning script"
    assert report["changes"][0]["new"]["script"].startswith("sha256:")


ONE_OF_EACH = {
    "zone": ("zones", "z", {}, {"description": "d"}),
    "pool": ("pools", "p", {}, {"description": "d"}),
    "tag": ("tags", "t", {}, {"comment": "d"}),
    "domain": ("domains", "a.org", {}, {"ttl": 5}),
    "dns_record": ("dns_records", "www.maas", {"A": "192.0.2.1"}, {"TXT": "d"}),
    "user": (
        "users",
        "u",
        {"email": "u@a", "password": "p"},
        {"email": "v@a", "password": "p", "replace": 1},
    ),
    "reserved_ip": ("reserved_ips", "10.20.0.9", {"mac": "00:00:5e:00:53:09"}, {"comment": "d"}),
    "device": ("devices", "d", {"mac": "00:00:5e:00:53:09"}, {"description": "d"}),
    "dhcp_snippet": ("dhcp_snippets", "s", {"value": "x;"}, {"enabled": False}),
    "package_repository": ("package_repositories", "r", {"url": "ppa:a/b"}, {"enabled": False}),
    "commissioning_script": ("commissioning_scripts", "c", {"script": SCRIPT}, {"description": "d"}),
    "static_route": (
        "static_routes",
        "10.20.0.0/24 to 10.30.0.0/24 via 10.20.0.1",
        {"source": "10.20.0.0/24", "destination": "10.30.0.0/24", "gateway_ip": "10.20.0.1"},
        {"metric": 5},
    ),
}


@pytest.mark.parametrize("noun", ONE_OF_EACH)
def test_functions_and_states_for_one_resource(region, maas, noun):
    plural, name, keys, update = ONE_OF_EACH[noun]
    maas.post("subnets/", cidr="10.30.0.0/24")
    before = len(region.call(f"list_{plural}"))
    assert region.state(f"{noun}_present", name, test=True, **keys)["result"] is None
    assert region.call(f"create_{noun}", name, **keys)["errors"] == []
    assert "exists already" in region.call(f"create_{noun}", name, **keys)["errors"][0]["comment"]
    assert region.state(f"{noun}_present", name, **keys)["comment"] == "Already as declared."
    created = region.call(f"get_{noun}", name)
    assert region.call(f"update_{noun}", name, **update)["errors"] == []
    assert region.call(f"get_{noun}", name) != created
    assert len(region.call(f"list_{plural}")) == before + 1
    assert region.state(f"{noun}_absent", name)["changes"]
    assert region.call(f"delete_{noun}", name)["changes"] == []
    assert len(region.call(f"list_{plural}")) == before


def test_functions_and_states_for_settings_and_the_default_domain(region):
    assert region.state("setting_present", "node_timeout", value="45")["changes"] == {
        "value": {"old": 30, "new": 45}
    }
    region.call("update_setting", "kernel_opts", "quiet")
    assert region.state("setting_absent", "node_timeout")["result"] is True
    assert (region.call("get_setting", "node_timeout"), region.call("list_settings")["kernel_opts"]) == (
        30,
        "quiet",
    )
    assert region.state("default_domain_present", "a.org")["changes"]
    region.call("update_default_domain", "b.org")
    assert region.call("get_default_domain")["name"] == "b.org"


def test_through_salt_call(minion, maas):
    minion.set_pillar({"maas": maas.settings | everything()})
    first, second = (minion.call("state.apply", "maas", "--retcode-passthrough") for _ in range(2))
    assert (first.code, second.code) == (0, 0)
    assert not any(state["changes"] for state in second.data.values())
    assert maas.get("devices/")[0]["fqdn"] == "sw1.site.example.org"
