# A pool whose members are MAAS's deployed `web` machines, and an IP set that holds the address pool.
# See docs/linked-services.md.
octavia:
  drain_grace: 2  # seconds between the drain of a machine and its release; longer than your longest request
  loadbalancers:
    fleet:
      vip_subnet_id: 11111111-1111-4111-8111-111111111111
      listeners:
        http: {protocol: HTTP, protocol_port: 80, default_pool: web}
      pools:
        web:
          protocol: HTTP
          lb_algorithm: ROUND_ROBIN
          prune: true
          members_from:
            maas: {tag: web, subnet: 10.30.0.0/24}
            min_count: 1
            protocol_port: 8080
wafv2:
  ip_sets:
    internal:
      addresses_from: {address_pool: apps}
