maas_machines:
  maasng.machine_stage:
    - stage: enlist
