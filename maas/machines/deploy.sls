maas_machines_deploy:
  maasng.machine_stage:
    - stage: deploy
