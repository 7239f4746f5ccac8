import pytest

TAG = "salt-group-"


class Groups:
    """Builds pillars with groups, and looks at the simulator's machines."""

    template = {"status": "deployed", "distro_series": "noble"}

    def __init__(self, maas):
        self.maas = maas

    def tree(self, template=(), region=(), **groups):
        """A group is its count, or its keys. Each gets the template `base`."""
        entries = {name: {"count": it} if isinstance(it, int) else it for name, it in groups.items()}
        return {
            "region": {
                "machine_templates": {"base": self.template | dict(template)},
                "machine_groups": {name: {"template": "base"} | keys for name, keys in entries.items()},
                **dict(region),
            }
        }

    def seed(self, names, status="Ready", group=None, tags=(), zone="default", **keys):
        tags = [*tags, *(TAG + name for name in (group or "").split())]
        for endpoint, wanted in ("tags/", tags), ("zones/", [zone]):
            for name in set(wanted) - {it["name"] for it in self.maas.get(endpoint)}:
                self.maas.post(endpoint, name=name)
        for name in names.split():
            self.maas.seed_machine(name, status, tags=tags, zone=zone, **keys)

    def id(self, hostname):
        return self.maas.get("machines/", hostname=hostname)[0]["system_id"]

    def tag(self, group, add="", remove=""):
        ids = {key: list(map(self.id, names.split())) for key, names in (("add", add), ("remove", remove))}
        self.maas.post(f"tags/{TAG}{group}/", op="update_nodes", **ids)

    def members(self, group="web"):
        machines = self.maas.get("machines/")
        return {it["hostname"]: it["status_name"] for it in machines if TAG + group in it["tag_names"]}

    def deployed(self):
        return sorted(it["hostname"] for it in self.maas.get("machines/", status="deployed"))


@pytest.fixture
def groups(slow_maas):
    return Groups(slow_maas)
