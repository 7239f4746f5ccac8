maas_region:
  maasng.region_managed
