# Each recording of the region's API, with the lines that the simulator answers differently, and why.
protocol:
fabrics_vlans:
  36: The same VLANs in another order. PostgreSQL put an updated row in a freed slot; here it goes last.
vlan_two_racks:
subnets_ranges:
zones_pools_tags:
dns:
  48: The same records in another order. PostgreSQL lists an updated one last; here they keep their order.
dns_shared:
ipaddresses:
reservedips:
reserve_race:
config:
users:
sshkeys:
snippets_repos_scripts:
  41: The built-in scripts have their names and ids here, but not MAAS's texts, parameters and timeouts.
boot_sources:
boot_images_racks:
boot_resources_upload:
dns_ttl_only:
clearing:
snippet_for_machine:
  5: MAAS gives the machine's database row, with more fields than the machine has anywhere else.
