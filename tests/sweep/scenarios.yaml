# For each service: `before` is applied without faults, then `after` with them. Between the two there are
# creations, updates and deletions. What only `before` has is undeclared from then on, and must stay.
maas:
  before:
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
              sdb: {type: physical, partition_schema: {part1: {size: 100G, type: ext4, mount: /srv}}}
              md0: {type: raid, level: 1, devices: [sdc, sdd]}
              data: {type: lvm, devices: [md0], volume: {www: {size: 100G, type: xfs, mount: /var/www}}}

octavia:
  before:
    loadbalancers:
      old: {vip_subnet: apps}
      site:
        vip_subnet: apps
        listeners:
          http: {protocol: HTTP, protocol_port: 80, default_pool: app}
        pools:
          app:
            protocol: HTTP
            lb_algorithm: ROUND_ROBIN
            members:
              kept: {address: 10.0.1.1, protocol_port: 80}
              heavier: {address: 10.0.1.2, protocol_port: 80}
              old: {address: 10.0.1.3, protocol_port: 80}
  after:
    loadbalancers:
      old: {absent: true}
      new: {vip_subnet: apps}
      site:
        listeners:
          http:
            l7policies:
              admin: {action: REJECT, rules: [{type: PATH, compare_type: STARTS_WITH, value: /admin}]}
        pools:
          app:
            lb_algorithm: LEAST_CONNECTIONS
            members:
              heavier: {address: 10.0.1.2, protocol_port: 80, weight: 5}
              old: {address: 10.0.1.3, protocol_port: 80, absent: true}
              new: {address: 10.0.1.4, protocol_port: 80}

wafv2:
  before:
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

waf_classic:
  before:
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
