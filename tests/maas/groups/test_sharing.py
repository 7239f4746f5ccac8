"""Groups that grow together, against a search of all assignments."""

import itertools
import random
from collections import Counter

from saltinfra.maas.groups.choosing import Wish, share_out
from saltinfra.maas.groups.spec import MachineGroup


def test_all_groups_are_served_whenever_an_assignment_exists():
    chance, outcomes = random.Random(0), set()
    machines = [{"system_id": it, "hostname": it, "cpu_count": 1, "memory": 1024} for it in "abcdef"]
    for _ in range(300):
        counts = {name: chance.randint(1, 2) for name in "xyz"}
        fitting = {name: chance.sample(machines, chance.randint(1, 4)) for name in counts}
        ids = {name: [it["system_id"] for it in fitting[name]] for name in counts}
        ways = itertools.product(*(itertools.combinations(ids[name], counts[name]) for name in counts))
        exists = any(len(set().union(*way)) == sum(counts.values()) for way in ways)
        holders = share_out(
            {
                name: Wish(MachineGroup.model_construct(count=counts[name]), [], fitting[name])
                for name in counts
            }
        )
        served = Counter(holders.values())
        assert all(id in ids[name] and served[name] == counts[name] for id, name in holders.items())
        assert (served == counts) == exists
        outcomes.add(exists)
    assert outcomes == {True, False}
