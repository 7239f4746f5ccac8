"""Small pillars for the tests of `infra`."""


def subnet(gateway="10.30.0.1", **more):
    return {
        "maas": {"region": {"subnets": {"apps": {"cidr": "10.30.0.0/24", "gateway_ip": gateway}}, **more}}
    }


def ip_set(*addresses, **keys):
    return {"wafv2": {"ip_sets": {"office": {"addresses": list(addresses)} | keys}}}


def pool(**hosts):
    return {"address_pool": {"apps": {"pool": hosts}}, "cluster_networks": {"apps": {"cidr": "10.30.0.0/24"}}}


LINKED = subnet() | pool(db="10.30.0.20", web="auto") | ip_set(addresses_from={"address_pool": "apps"})
