maas_machines_wait_for_ready:
  maasng.machine_status_awaited:
    - req_status: Ready
