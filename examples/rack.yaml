# A rack from rack.csv, which goes in the file roots. `make demo` builds it.
maas:
  region:
    fabrics:
      hall-a:
        vlans:
          40: {name: rack}
    subnets:
      rack: {cidr: 10.40.0.0/24, fabric: hall-a, vlan: 40}
    machine_templates:
      front:
        status: deployed
        distro_series: noble
        revision: first
        salt_minion: {master: salt.example.org, grains: {rack: a3}}
        power_parameters: {power_type: ipmi, power_user: admin, power_pass: example}
        interfaces:
          pair: {match: {pxe: false, count: 2}}
          bond0: {type: bond, parents: [pair], subnet: rack}
        disk_layout:
          type: custom
          bootable_device: system
          disk:
            system:
              match: {size: "<600G"}
              partition_schema:
                part1: {size: 512M, type: fat32, mount: /boot/efi}
                part2: {size: rest, type: ext4, mount: /}
      files:
        template: front
        disk_layout:
          disk:
            large: {match: {size: ">900G", count: 2}}
            md0: {type: raid, level: 1, devices: [large], fs_type: xfs, mount: /srv}
    machines_from:
      csv: salt://rack.csv
      columns:
        Host: name
        Role: template
        MAC: pxe_interface_mac
        BMC: power_parameters:power_address
        IP: interfaces:bond0:ip
