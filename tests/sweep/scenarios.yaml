# Each scenario is two pillars: `before` is applied without faults, then `after` with them. What only `before` has
# is undeclared from then on, and must stay. A scenario's cost grows with the square of its requests, so keep it small.
maas:
  before:
    maas:
      region:
        zones: {kept: {}, old: {}}
        domains:
          lab.example.org:
            records: {site: {A: [10.30.0.5]}, old: {CNAME: site.lab.example.org.}}
        fabrics:
          dc: {vlans: {30: {name: apps}, 40: {name: old}}}
        subnets:
          apps:
            cidr: 10.30.0.0/24
            fabric: dc
            vlan: 30
            ipranges: {switches: {type: reserved, start: 10.30.0.240, end: 10.30.0.250}}
          old: {cidr: 10.40.0.0/24, fabric: dc, vlan: 40}
        machines:
          old: {pxe_interface_mac: "00:00:5e:00:53:09", power_parameters: {power_type: manual}}
  after:
    maas:
      region:
        zones: {old: {absent: true}, new: {}}
        tags: {web: {}}
        domains:
          lab.example.org:
            records: {site: {A: [10.30.0.6]}, old: {absent: true}, www: {CNAME: site.lab.example.org.}}
        fabrics:
          dc: {vlans: {30: {mtu: 1400}, 40: {absent: true}, 50: {name: new}}}
          second: {}
        subnets:
          apps:
            cidr: 10.30.0.0/24
            ipranges: {switches: {type: reserved, start: 10.30.0.240, end: 10.30.0.254}}
          old: {cidr: 10.40.0.0/24, absent: true}
          new: {cidr: 10.50.0.0/24, fabric: dc, vlan: 50}
        machines:
          old: {absent: true}
          web01:
            status: deployed
            pxe_interface_mac: "00:00:5e:00:53:01"
            power_parameters: {power_type: ipmi, power_address: 198.51.100.11, power_user: bmc, power_pass: example}
            zone: new
            tags: [web]
            interfaces:
              bond0: {type: bond, parents: [eth1, eth2], fabric: dc}
              bond0.30: {type: vlan, parents: [bond0], vlan: 30, links: [{subnet: apps, ip: 10.30.0.11}]}
            disk_layout:
              disk:
                sdb: {type: physical, tags: [cache], partition_schema: {part1: {size: 100G}}}
                md0: {type: raid, level: 1, devices: [sdc, sdd]}
                fast: {type: cache_set, partitions: [sdb-part1]}
                bcache0: {devices: [md0], cache_set: fast}
                data: {type: lvm, devices: [bcache0], volume: {www: {size: 100G, type: xfs, mount: /var/www}}}

minions:
  before:
    maas:
      region:
        machines:
          web01: {pxe_interface_mac: "00:00:5e:00:53:01", power_parameters: {power_type: manual}}
  after:
    maas:
      region:
        machines:
          web01: {status: deployed, revision: 1, salt_minion: {master: salt.example.org}}

# One group is new, and one loses a deployed member. `free` has Ready machines, each with its tags.
groups:
  free: {a: [], b: [], c: [ssd], d: [ssd], spare: [ssd]}
  before:
    maas:
      region:
        machine_templates: &templates
          # An automatic address would depend on which machine is deployed first.
          app: {status: deployed, revision: 1, interfaces: {eth0: {mode: dhcp}}}
        machine_groups: {old: {count: 2, template: app}}
  after:
    maas:
      region:
        machine_templates: *templates
        machine_groups:
          old: {count: 1, template: app, force: true}
          web: {count: 2, template: app, match: {tags: [ssd]}, machine: {description: Web}}

address_pool:
  before:
    maas:
      region:
        subnets: {apps: {cidr: 10.30.0.0/24}, storage: {cidr: 10.40.0.0/24}}
    cluster_networks: &networks {apps: {cidr: 10.30.0.0/24}, storage: {cidr: 10.40.0.0/24}}
    address_pool:
      apps: {pool: {kept: 10.30.0.10, moved: 10.30.0.11, old: 10.30.0.12, both: 10.30.0.13}}
      storage: {pool: {both: 10.40.0.13}}
  after:
    cluster_networks: *networks
    address_pool:
      apps: {pool: {moved: 10.30.0.21, old: "", both: "", new: 10.30.0.22}}
      storage: {pool: {new: auto}}

images:
  before:
    maas:
      region:
        boot_sources:
          old: {url: "http://old.example.org/images/", keyring_file: /usr/share/keyrings/old.gpg}
        boot_sources_selections:
          jammy: {url: &default "http://images.maas.io/ephemeral-v3/stable/", arches: [amd64]}
  after:
    maas:
      region:
        boot_sources:
          old: {url: "http://old.example.org/images/", absent: true}
          new: {url: &new "http://new.example.org/images/", keyring_file: /usr/share/keyrings/new.gpg}
        boot_sources_selections:
          jammy: {url: *default, absent: true}
          noble: {url: *default, arches: ["*"]}
          focal: {url: *new, arches: [amd64]}
        boot_resources:
          custom/appliance: {content: IMAGE}

# Between them, Octavia's scenarios create, update and delete each kind.
octavia_balancers:
  before:
    octavia:
      loadbalancers:
        old: {vip_subnet: apps}
        site: {vip_subnet: apps}
  after:
    octavia:
      loadbalancers:
        old: {absent: true}
        site: {description: Shop, floating_ip: 203.0.113.7}
        new:
          vip_subnet: apps
          listeners: {http: {protocol: HTTP, protocol_port: 80, default_pool: app}}
          pools:
            app: {protocol: HTTP, lb_algorithm: ROUND_ROBIN, members: {a: {address: 10.0.1.1, protocol_port: 80}}}

octavia_listeners:
  before:
    octavia:
      loadbalancers:
        site:
          vip_subnet: apps
          listeners: {http: &http {protocol: HTTP, protocol_port: 80}, old: {protocol: TCP, protocol_port: 81}}
  after:
    octavia:
      loadbalancers:
        site:
          listeners: {http: {connection_limit: 9}, old: {absent: true}, new: {protocol: TCP, protocol_port: 82}}

octavia_pools:
  before:
    octavia:
      loadbalancers:
        site:
          vip_subnet: apps
          pools: {app: &pool {protocol: HTTP, lb_algorithm: ROUND_ROBIN}, old: *pool}
  after:
    octavia:
      loadbalancers:
        site:
          pools: {app: {lb_algorithm: LEAST_CONNECTIONS}, old: {absent: true}, new: *pool}

octavia_members:
  before:
    octavia:
      loadbalancers:
        site:
          vip_subnet: apps
          pools:
            one: {<<: *pool, members: {a: &a {address: 10.0.1.1, protocol_port: 80}}}
            two: {<<: *pool, members: {a: *a, b: &b {address: 10.0.1.2, protocol_port: 80}}}
  after:
    octavia:
      loadbalancers:
        site:
          pools:
            one: {members: {a: {<<: *a, weight: 5}}}
            two: {members: {b: {<<: *b, absent: true}, c: &c {address: 10.0.1.3, protocol_port: 80}}}

octavia_batches:
  before:
    octavia:
      loadbalancers:
        site:
          vip_subnet: apps
          pools: {added: {<<: *pool, members: {a: *a}}, pruned: {<<: *pool, members: {a: *a, b: *b}}}
  after:
    octavia:
      loadbalancers:
        site:
          pools:
            added: {members: {b: *b, c: *c}}
            pruned: {prune: true, members: {a: {<<: *a, weight: 5}, c: *c}}

octavia_monitors:
  before:
    octavia:
      loadbalancers:
        site:
          vip_subnet: apps
          pools:
            slower: {<<: *pool, healthmonitor: &monitor {type: HTTP, delay: 5, timeout: 3, max_retries: 3}}
            old: {<<: *pool, healthmonitor: *monitor}
            new: *pool
  after:
    octavia:
      loadbalancers:
        site:
          pools:
            slower: {healthmonitor: {delay: 9}}
            old: {healthmonitor: {absent: true}}
            new: {healthmonitor: *monitor}

octavia_policies:
  before:
    octavia:
      loadbalancers:
        site:
          vip_subnet: apps
          listeners:
            http: {<<: *http, l7policies: {moved: {action: REJECT}, old: {action: REJECT}}}
  after:
    octavia:
      loadbalancers:
        site:
          listeners:
            http:
              l7policies:
                moved: {action: REDIRECT_TO_URL, redirect_url: "https://example.org/"}
                old: {absent: true}
                new: {action: REJECT, rules: [&admin {type: PATH, compare_type: STARTS_WITH, value: /admin}]}

octavia_rules:
  before:
    octavia:
      loadbalancers:
        site:
          vip_subnet: apps
          listeners:
            http:
              <<: *http
              l7policies: {closed: {action: REJECT, rules: [*admin, {<<: *admin, value: /old}]}}
  after:
    octavia:
      loadbalancers:
        site:
          listeners:
            http:
              l7policies: {closed: {rules: [{<<: *admin, admin_state_up: false}, {<<: *admin, value: /new}]}}

wafv2:
  before:
    wafv2:
      ip_sets:
        kept: {addresses: [198.51.100.0/24]}
        office: {addresses: [192.0.2.0/25]}
        old: {addresses: [203.0.113.0/24]}
      web_acls:
        site:
          default_action: allow
          rules:
            kept: {priority: 1, action: block, statement: {ip_set_reference_statement: {name: kept}}}
            old: {priority: 2, action: block, statement: {ip_set_reference_statement: {name: old}}}
  after:
    wafv2:
      ip_sets:
        office: {addresses: [192.0.2.128/25]}
        old: {absent: true}
        new: {addresses: [203.0.113.7]}
      rule_groups:
        hygiene:
          rules:
            new: {priority: 1, action: block, statement: {ip_set_reference_statement: {name: new}}}
      web_acls:
        site:
          tags: {team: web}
          rules:
            old: {absent: true}
            hygiene: {priority: 3, statement: {rule_group_reference_statement: {name: hygiene}}}

wafv2_ended_blocks:
  blocks: {203.0.113.7: 1m, 203.0.113.8: 1m, 203.0.113.9: 2d}    # an hour passes after these
  before:
    wafv2: {ip_sets: {blocked: {addresses: [198.51.100.0/24], tags: {team: web}}}}
  after:
    wafv2: {ip_sets: {blocked: {addresses: [192.0.2.0/24], tags: {team: edge}}}}

waf_classic:
  before:
    waf_classic:
      conditions:
        kept: {type: ip, filters: [{ip_address: 198.51.100.0/24}]}
        office: {type: ip, filters: [{ip_address: 192.0.2.0/24}]}
        old: {type: ip, filters: [{ip_address: 203.0.113.0/24}]}
      rules:
        kept: {conditions: [{name: kept}]}
        old: {conditions: [{name: old}]}
      web_acls:
        site:
          default_action: allow
          rules: {kept: {priority: 1, action: block}, old: {priority: 2, action: block}}
  after:
    waf_classic:
      conditions:
        office: {type: ip, filters: [{ip_address: 192.0.2.7/32}]}
        old: {type: ip, absent: true}
        scanners:
          type: regex
          filters: [{field_to_match: uri, regex_pattern: {name: scanners, regex_strings: [sqlmap]}}]
      rules:
        old: {absent: true}
        new: {conditions: [{name: scanners}]}
      web_acls:
        site:
          rules: {old: {absent: true}, new: {priority: 3, action: count}}
