maas_machines_wait_for_ready_or_deployed:
  maasng.machine_status_awaited:
    - req_status: Ready|Deployed
