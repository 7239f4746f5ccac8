# The second set's recordings of machines. Under each, the lines that differ and why.
power_shared:
rename:
release_redeploy:
  22: The suite never allocates with `bridge_all`, and the simulator makes no bridges for it.
deploy_options:
  4: &sync The simulator has the option `enable_hw_sync`, but not the times of the syncs.
  6: *sync
  7: *sync
  9: *sync
  11: *sync
  12: *sync
  13: Powering on a machine that runs from memory starts its deployment anew. Here it only comes on.
  14: After line 13 the recorded machine is still off, so it is Ready at once. Here it is Releasing first.
commission_options:
  5: MAAS's commissioning uses up more link ids, and makes a fabric for each further connected NIC.
  6: The NIC leaves that fabric and so loses its link. Here it is on the VLAN already.
  7: &ids MAAS's commissioning uses up more link ids.
  8: *ids
  10: *ids
  12: &ready Link ids as in line 7. MAAS also logs the event Ready, which the first set does not show.
  15: *ready
  18: *ready
  19: &on The recorded machine stayed on after its commissioning. Here it is switched off, as in the first set.
  24: *on
  29: *on
  33: Power as in line 19. The simulator has no status for each sort of hardware test.
  37: &runs As line 33. MAAS also uses up ids of script runs.
  38: &run_ids MAAS uses up more ids of script runs.
  39: *run_ids
  42: *runs
tags_by_status:
  21: &words The same 403, but with a text here. The suite needs an admin's key.
  22: *words
  27: MAAS's commissioning uses up more link ids, finds the disks' paths and logs the event Ready.
  28: MAAS's commissioning creates the tag `virtual`.
  53: The simulator does not limit the length of a tag's name.
results_commissioning:
  7: *ids
  8: &earlier The suite reads only the latest results, and the simulator keeps no earlier ones.
  9: *earlier
  10: *earlier
  15: *earlier
  17: &download The suite reads a script's output with `include_output`, and the simulator has no downloads.
  18: *download
  19: *download
  20: *download
  21: *download
  22: *download
  24: MAAS logs more events during a commissioning.
  29: *ids
  31: *download
  34: Link ids as in line 7, and the recorded machine stayed on.
results_installation:
  4: *download
  8: *download
  9: *earlier
  10: &installer MAAS also logs the installer's own report of its failure.
  11: *installer
  15: *download
  17: *earlier
  21: *download
  26: *earlier
  27: *download
events_audit:
  15: &unlogged MAAS has used up one more event id by now.
  25: MAAS also logs the installer's progress, and audit events use up ids.
  26: The suite never filters events by owner, and the simulator ignores that filter.
  27: *unlogged
storage_bcache:
  22: MAAS lists the same cache sets in another order, which is that of its database.
annotations_life:
annotations_values:
  18: &overlap These requests overlapped, so MAAS's replies lack each other's keys. The next read has all.
  19: *overlap
