maas_machines_wait_for_deployed:
  maasng.machine_status_awaited:
    - req_status: Deployed
