# Three web servers from one loop. With address_pool.yaml and linked.yaml, it is the second site of `make demo`.
maas:
  region:
    tags:
      web: {comment: Serves the site}
    fabrics:
      datacentre:
        vlans:
          30: {name: apps}
    subnets:
      apps: {cidr: 10.30.0.0/24, fabric: datacentre, vlan: 30}
    machines:
{%- for n in range(1, 4) %}
      web0{{ n }}:
        status: deployed
        pxe_interface_mac: "00:00:5e:00:53:0{{ n }}"
        power_parameters: {power_type: ipmi, power_address: 198.51.100.1{{ n }}, power_user: admin, power_pass: example}
        tags: [web]
        interfaces:
          eth1: {subnet: apps, ip: 10.30.0.1{{ n }}}
{%- endfor %}
