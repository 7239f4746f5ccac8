# Further scenarios for saved plans, in the form of scenarios.yaml. Each has a change that takes several writes.
# `fails_once` names a machine and the transition that the simulator lets fail.
# With `members_come_up`, every member is ONLINE once any time has passed.
new_machine:
  before:
    maas:
      region:
        tags: {web: {}}
        subnets: {apps: {cidr: 10.30.0.0/24}}
  after:
    maas:
      region:
        machines:
          web01:
            status: deployed
            pxe_interface_mac: "00:00:5e:00:53:01"
            power_type: manual
            user_data: {packages: [nginx]}
            tags: [web]
            interfaces:
              eth0: {links: [{subnet: apps, ip: 10.30.0.11}]}
              eth3: {absent: true}
            disk_layout: {type: lvm, root_size: 50G}

storage:
  before:
    maas:
      region:
        machines:
          web01:
            <<: &web01 {pxe_interface_mac: "00:00:5e:00:53:01", power_type: manual}
            disk_layout:
              disk:
                sdb: {partition_schema: {part1: {size: 100G, type: ext4, mount: /srv}}}
                sdc: {partition_schema: {part1: {size: 100G, type: ext4, mount: /data}}}
  after:
    maas:
      region:
        machines:
          web01:
            disk_layout:
              disk:
                sdb: {partition_schema: {part1: {size: 50G, type: ext4, mount: /srv}, part2: {size: 9G}}}
                sdc: {partition_schema: {part1: {size: 100G, type: xfs, mount: /data}}}
                fast: {type: cache_set, partitions: [sdb-part2]}
                bcache0: {devices: [sdd], cache_set: fast}
                data: {type: lvm, devices: [bcache0], volume: {www: {size: 100G, type: xfs, mount: /var/www}}}

rebuilt_interface:
  before:
    maas:
      region:
        subnets: {apps: {cidr: 10.30.0.0/24}}
        machines:
          web01:
            <<: *web01
            interfaces: {br0: {type: bridge, parent: eth1, ip: 10.30.0.11, mtu: 9000, tags: [a], bridge_fd: 3}}
  after:
    maas:
      region:
        machines:
          web01: {interfaces: {br0: {type: bridge, parent: eth2}}}

erased_and_deleted:
  before:
    maas:
      region:
        machines:
          web01: {<<: *web01, status: deployed}
          web02: {pxe_interface_mac: "00:00:5e:00:53:02", power_type: manual, status: deployed}
  after:
    maas:
      region:
        machines:
          web01: {absent: true, force: true, erase: true}
          web02: {status: ready, force: true, interfaces: {eth1: {mtu: 1400}}}

second_attempt:
  fails_once: [web01, deploy]
  before:
    maas: {region: {machines: {web01: *web01}}}
  after:
    maas: {region: {machines: {web01: {status: deployed, attempts: 2}}}}

second_commissioning:
  fails_once: [web01, commission]
  before: {}
  after:
    maas: {region: {machines: {web01: {<<: *web01, status: ready, attempts: 2}}}}

# vm2 shares its power record with vm1, so it is `manual` for a moment on its way to another host.
power_driver:
  before:
    maas:
      region:
        machines:
          web01:
            pxe_interface_mac: "00:00:5e:00:53:01"
            power_parameters: {power_type: ipmi, power_address: 198.51.100.11, power_user: bmc, power_pass: example}
          vm1:
            pxe_interface_mac: "00:00:5e:00:53:02"
            power_parameters: &vm {power_type: virsh, power_address: "qemu+ssh://a/system", power_id: vm1, power_pass: example}
          vm2: {pxe_interface_mac: "00:00:5e:00:53:03", power_parameters: {<<: *vm, power_id: vm2}}
  after:
    maas:
      region:
        machines:
          web01: {power_parameters: {power_type: redfish, power_address: 198.51.100.11, node_id: "1"}}
          vm1: {power_parameters: *vm}
          vm2: {power_parameters: {power_type: virsh, power_address: "qemu+ssh://b/system"}}

replaced:
  before:
    maas:
      region:
        subnets: {apps: {cidr: 10.30.0.0/24}}
        reserved_ips: {10.30.0.9: {mac: "00:00:5e:00:53:21"}}
        domains: {lab.example.org: {records: {site: {A: [10.30.0.5], TXT: [a]}, mail: {TXT: [a, b]}}}}
        machines: {web01: *web01}
  after:
    maas:
      region:
        reserved_ips: {10.30.0.9: {mac: "00:00:5e:00:53:22", replace: true}}
        domains:
          lab.example.org:
            records: {site: {A: [], TXT: [], CNAME: mail.lab.example.org.}, mail: {TXT: [c, d]}, new: {A: [10.30.0.7], TXT: [a]}}
        machines: {web01: {<<: *web01, pxe_interface_mac: "00:00:5e:00:53:02", replace: true}}

uploaded_again:
  before:
    maas: {region: {boot_resources: {appliance: {content: OLD_IMAGE}}}}
  after:
    maas: {region: {boot_resources: {appliance: {content: IMAGE, title: Appliance}}}}

wafv2_replaced:
  before:
    wafv2:
      ip_sets: {office: {addresses: [192.0.2.0/25], tags: {team: web, old: "1"}}}
      rule_groups:
        hygiene: {capacity: 5, rules: &rules {geo: {priority: 1, action: block, statement: {geo_match_statement: {country_codes: [AQ]}}}}}
      web_acls: {old: {default_action: allow, rules: *rules}}
  after:
    wafv2:
      ip_sets: {office: {addresses: [192.0.2.0/24], tags: {team: shop, new: "1"}}}
      rule_groups: {hygiene: {capacity: 9, replace: true, rules: *rules}}
      web_acls: {old: {absent: true}}

waf_classic_replaced:
  before:
    waf_classic:
      conditions: {office: {type: ip, filters: [{ip_address: 192.0.2.0/24}]}}
      rules: {office: {metric_name: one, conditions: [{name: office}]}, kept: {conditions: [{name: office}]}}
      web_acls: {old: {default_action: allow, rules: {kept: {priority: 1, action: block}}}}
  after:
    waf_classic:
      rules: {office: {metric_name: two, replace: true, conditions: [{name: office}]}}
      web_acls: {old: {absent: true}}

octavia_replaced:
  before:
    octavia:
      loadbalancers:
        site:
          vip_subnet: apps
          listeners: {http: {protocol: HTTP, protocol_port: 80, default_pool: app}}
          pools:
            app: &app {protocol: HTTP, lb_algorithm: ROUND_ROBIN, members: {a: {address: 10.0.1.1, protocol_port: 80}}}
  after:
    octavia:
      loadbalancers:
        site:
          pools: {app: {<<: *app, protocol: PROXY, replace: true}}

# Each of these deletions takes other objects with it.
cascades:
  before:
    maas:
      region:
        fabrics: {dc: {vlans: {30: {name: apps}}}}
        subnets:
          old:
            cidr: 10.40.0.0/24
            ipranges: {switches: {type: reserved, start: 10.40.0.240, end: 10.40.0.250}}
        domains: {lab.example.org: {records: {site: {TXT: [a]}, mail: {TXT: [b]}}}}
        tags: {web: {}}
        machines: {web01: {<<: *web01, tags: [web]}}
  after:
    maas:
      region:
        fabrics: {dc: {absent: true}}
        subnets: {old: {cidr: 10.40.0.0/24, absent: true}}
        domains: {lab.example.org: {absent: true, prune: true}}
        tags: {web: {absent: true}}

# With fixed addresses only, so that nothing is known only after the run.
moved_hosts:
  before:
    maas: {region: {subnets: {apps: {cidr: 10.30.0.0/24}}}}
    cluster_networks: &networks {apps: {cidr: 10.30.0.0/24}}
    address_pool: {apps: {pool: {kept: 10.30.0.10, moved: 10.30.0.11, old: 10.30.0.12}}}
  after:
    cluster_networks: *networks
    address_pool: {apps: {pool: {kept: 10.30.0.10, moved: 10.30.0.21, old: "", new: 10.30.0.22}}}

octavia_gated:
  members_come_up: true
  before:
    octavia:
      loadbalancers:
        site:
          vip_subnet: apps
          listeners:
            switched: {protocol: HTTP, protocol_port: 80, default_pool: blue}
            kept: {protocol: HTTP, protocol_port: 81, default_pool: blue}
          pools:
            blue: &gated
              protocol: HTTP
              lb_algorithm: ROUND_ROBIN
              min_healthy: 1
              steady: 0
              healthmonitor: {type: HTTP, delay: 1, timeout: 1, max_retries: 1, max_retries_down: 1}
              members: {old: {address: 10.0.1.1, protocol_port: 80}}
            green: *gated
  after:
    octavia:
      loadbalancers:
        site:
          listeners: {switched: {default_pool: green}}
          pools:
            blue: {<<: *gated, prune: true, members: {new: {address: 10.0.1.2, protocol_port: 80, weight: 3}}}
            green: *gated
