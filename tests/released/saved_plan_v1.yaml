# The pillar of saved_plan_v1.json. The servers were empty, apart from the zone `old`.
maas:
  region:
    zones: {old: {absent: true}}
    subnets: {apps: {cidr: 10.30.0.0/24, gateway_ip: 10.30.0.1}}
    machines:
      web01:
        status: deployed
        pxe_interface_mac: "00:00:5e:00:53:01"
        power_parameters: {power_type: ipmi, power_address: 198.51.100.11, power_user: bmc, power_pass: example}
        disk_layout: {type: lvm}
cluster_networks: {apps: {cidr: 10.30.0.0/24}}
address_pool: {apps: {pool: {db: 10.30.0.20}}}
wafv2:
  ip_sets:
    office: {addresses_from: {address_pool: apps}}
