# What `maasng.export` wrote at efbef5f.
maas:
  region:
    maas_config: {ntp_external_only: true, upstream_dns: 192.0.2.53}
    zones:
      row-a: {description: First row}
    pools:
      web: {description: Web tier}
    tags:
      web: {comment: Serves the site}
    domains:
      lab.example.org:
        ttl: 300
        records:
          site:
            A: [10.30.0.5]
          www:
            CNAME: [site.lab.example.org.]
    users:
      admin: {email: admin@example.com, is_superuser: true}
      alice: {email: alice@example.com}
    boot_sources:
      http://images.maas.io/ephemeral-v3/stable/: {keyring_file: /usr/share/keyrings/ubuntu-cloudimage-keyring.gpg}
    boot_sources_selections:
      ubuntu/noble:
        url: http://images.maas.io/ephemeral-v3/stable/
        os: ubuntu
        release: noble
        arches: [amd64]
        subarches: ['*']
        labels: ['*']
    spaces:
      internal: {}
    fabrics:
      datacentre:
        vlans:
          '0': {mtu: 9000}
          '30': {name: apps, space: internal}
    subnets:
      subnet-10.20.0.0/24: {cidr: 10.20.0.0/24, fabric: fabric-0, vlan: 0, gateway_ip: 10.20.0.1}
      apps:
        cidr: 10.30.0.0/24
        fabric: datacentre
        vlan: 30
        gateway_ip: 10.30.0.1
        dns_servers: [192.0.2.53]
        ipranges:
          10.30.0.240: {type: reserved, start: 10.30.0.240, end: 10.30.0.254}
    machines:
      web01:
        zone: row-a
        pool: web
        power_type: ipmi
        pxe_interface_mac: 00:00:5e:00:53:01
        tags: [web]
        power_parameters: {power_address: 198.51.100.11, power_user: admin}
        status: deployed
        hwe_kernel: ga-24.04
        distro_series: noble
        interfaces:
          eth0:
            name: eth0
            mac: 00:00:5e:00:53:01
            links:
            - {mode: auto, subnet: 10.20.0.0/24}
          eth1: {name: eth1, mac: '52:54:01:00:02:01'}
          eth2: {name: eth2, mac: '52:54:01:00:02:02'}
          eth3: {name: eth3, mac: '52:54:01:00:02:03', fabric: fabric-0}
          bond0:
            type: bond
            parents: [eth1, eth2]
            fabric: datacentre
            bond_mode: 802.3ad
          bond0.30:
            type: vlan
            parents: [bond0]
            vlan: 30
            links:
            - {mode: static, subnet: 10.30.0.0/24, ip: 10.30.0.11}
        disk_layout:
          type: custom
          bootable_device: sda
          disk:
            sda:
              type: physical
              partition_schema:
                part1: {size: 512M, type: fat32, mount: /boot/efi}
                part2: {size: rest, type: ext4, mount: /}
            md0:
              type: raid
              level: 1
              devices: [sdc, sdd]
            data:
              type: lvm
              devices: [md0]
              volume:
                www: {size: 100G, type: xfs, mount: /srv/www}
                log: {size: 238464MiB, type: ext4, mount: /var/log}
