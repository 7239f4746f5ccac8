# Recordings of machines and devices. Under each, the lines that differ and why.
devices:
interfaces:
interfaces_stacked:
machines_adopt:
machines_batch:
machines_crud:
machines_edge:
machines_lifecycle:
  64: >-
    The events are the same but their ids, and so the paging links, are 5 lower.
    MAAS had numbered five more events, which the recording never shows.
machines_more:
storage_bios:
storage_by_status:
storage_layouts:
storage_lvm:
storage_partitions:
storage_raid:
raid_spare_size:
subnets_in_use:
vlan_in_use:
  11: MAAS lists the address of the BMC too, which the simulator does not keep among the addresses.
