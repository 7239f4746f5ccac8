"""The command as an operator types it."""

from tests.infra.reinstall.conftest import Farm


def test_the_preview_lists_the_order_and_the_run_follows_it(salt, maas, minion):
    farm = Farm(salt, maas).build(2)
    minion.configure(maas=maas.settings)
    minion.set_pillar(farm.pillar)
    preview = minion.printed("infra.reinstall", "machines=web2,web1", "test=True")
    assert "2. web2: its revision is 1 instead of 2; wipes sda, sdb" in preview.stdout
    assert (preview.code, farm.writes) == (0, [])
    done = minion.printed("infra.reinstall", "group=web")
    assert (done.code, list(farm.releases.items())) == (0, [("web1", 1), ("web2", 1)]), done.stdout
    farm.assert_whole()
