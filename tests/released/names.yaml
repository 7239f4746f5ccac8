sls:
  maas.address_pool: maas_address_pool
  maas: maas
  maas.machines.assign_ip: maas_machines_assign_ip
  maas.machines.deploy: maas_machines_deploy
  maas.machines: maas_machines
  maas.machines.status: maas_machines_status
  maas.machines.storage: maas_machines_storage
  maas.machines.wait_for_deployed: maas_machines_wait_for_deployed
  maas.machines.wait_for_ready: maas_machines_wait_for_ready
  maas.machines.wait_for_ready_or_deployed: maas_machines_wait_for_ready_or_deployed
  maas.region: maas_region
  octavia: octavia
  waf_classic: waf_classic
  wafv2: wafv2
make: [test, lint, demo, sandbox, matrix, sweep, bench, reference, clean]
