maas_address_pool:
  maasng.address_pool_synced
