maas_machines_status:
  maasng.machine_status_shown
