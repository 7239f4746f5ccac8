"""Where a kind's functions and states depart from the rule. A kind that follows it needs no entry here.

Neither does a function that is written by hand in `_modules` or `_states`: it replaces the generated one.
"""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Irregular:
    without: str = ""  # the verbs that have no function or state
    argument: str = "name"  # what the execution functions call their first argument
    argument_default: str | None = None
    argument_help: str = ""
    found_by: str = ""  # the keys that say which object is meant, where its name does not
    hidden_keys: str = ""  # keys of every resource that mean nothing for this one
    update_example: str = ""  # where the last key of the kind's example is not enough
    summaries: dict[str, str] = field(default_factory=dict)  # by verb


ASSOCIATION = Irregular(
    summaries={
        "list": "The resources that the web ACL protects.",
        "get": "The resource's association. It is an error unless the web ACL protects the resource.",
        "create": "Protect the resource with the web ACL, which must not protect it yet.",
        "delete": "Detach the resource, if the web ACL protects it.",
        "present": "The web ACL protects the resource.",
        "absent": "The web ACL does not protect the resource.",
    }
)

# By pillar key and noun.
KINDS = {
    ("maas", "boot_resource"): Irregular(
        summaries={"get": "One custom image, with its versions and digests."}
    ),
    ("maas", "boot_source"): Irregular(
        argument_help="Its URL.", summaries={"update": "Change the keyring of the boot source."}
    ),
    ("maas", "boot_source_selection"): Irregular(
        summaries={"list": "The selections of every boot source, each with its source's `url`."}
    ),
    ("maas", "default_domain"): Irregular(
        without="list create delete absent",
        hidden_keys="id replace existing",
        summaries={"present": "This domain is the default one."},
    ),
    ("maas", "device_address"): Irregular(without="list get create update delete present absent"),
    ("maas", "dns_record"): Irregular(
        argument_help="An FQDN; or one label, `@`, `*` or `_service._protocol`."
    ),
    ("maas", "iprange"): Irregular(argument="start_ip", argument_help="Its first address."),
    ("maas", "machine"): Irregular(argument="hostname", argument_default=""),
    ("maas", "machine_group"): Irregular(without="list get create update delete present absent"),
    ("maas", "reserved_ip"): Irregular(argument_help="The address, unless `ip` is given."),
    ("maas", "setting"): Irregular(
        without="create",
        hidden_keys="id replace existing",
        summaries={"delete": "Put a setting's default back.", "absent": "The setting has its default value."},
    ),
    ("maas", "sshkey"): Irregular(without="update", argument_help="The public key, unless `key` is given."),
    ("maas", "static_route"): Irregular(
        argument_help="`SOURCE to DESTINATION via GATEWAY`; or a label, beside the keys that say the same."
    ),
    ("maas", "subnet"): Irregular(argument="subnet", argument_help="Its name or CIDR."),
    ("maas", "user"): Irregular(update_example="email=rob@example.org password=example replace=true"),
    ("maas", "vlan"): Irregular(argument="vid", argument_help="Its VID."),
    ("octavia", "certificate"): Irregular(
        hidden_keys="id replace",
        update_example="certificate=/etc/ssl/shop/new.pem private_key=/etc/ssl/shop/new.key",
        summaries={"update": "Upload a new version of the certificate."},
    ),
    ("octavia", "healthmonitor"): Irregular(argument_help="Its pool, unless `pool` is given."),
    ("octavia", "l7rule"): Irregular(
        argument_help="A label, or the rule's content as reports show it.",
        found_by="type compare_type key value invert",
    ),
    ("octavia", "quota"): Irregular(
        hidden_keys="id replace",
        summaries={
            "list": "The quotas of the projects that have limits of their own.",
            "create": "Give limits to a project that has only the cloud's defaults.",
            "delete": "Put the project back on the cloud's defaults.",
            "absent": "The project has only the cloud's defaults.",
        },
    ),
    ("wafv2", "association"): ASSOCIATION,
    ("waf_classic", "association"): ASSOCIATION,
    ("wafv2", "logging"): Irregular(without="list"),  # `list_logging` has no plural
}

# By pillar key and verb, the summaries that all of a service's top-level kinds share.
SUMMARIES = {
    ("waf_classic", "list"): "The {titles}, each with its id, name and type.",
    ("waf_classic", "get"): "One {title}, by name or id, as AWS returns it.",
}

# Entries that have functions of their own but are no kind: by pillar key and noun, the kind and its key.
PARTS = {("maas", "interface"): ("machine", "interfaces")}
