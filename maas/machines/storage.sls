maas_machines_storage:
  maasng.machine_stage:
    - stage: storage
