maas:
  maasng.managed
