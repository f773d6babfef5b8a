"""All that each release offered is still there."""

import pytest
from compat.messages import descriptors_in
from compat.release import RELEASES
from compat.running import opened, running
from compat.surface import losses
from compat.surface_client import describe_client
from compat.surface_commands import describe_commands
from compat.surface_messages import describe_messages
from compat.surface_settings import describe_settings
from rig import program

pytestmark = pytest.mark.parametrize("release", RELEASES, ids=str)


def expect_kept(release, part, present):
    lost = list(losses(release.read("surface.json")[part], present))
    assert not lost, "\n".join(lost)


def test_messages(release):
    expect_kept(release, "messages", describe_messages(descriptors_in(program())))


def test_commands(release):
    expect_kept(release, "commands", describe_commands())


def test_settings(release):
    expect_kept(release, "settings", describe_settings())


def test_the_client(release, millwatch):
    expect_kept(release, "client", describe_client(millwatch))


@pytest.mark.filterwarnings("error::UserWarning")
def test_the_client_takes_the_cursor_and_the_keys(release, millwatch, tmp_path):
    record = release.read("state.json.xz")
    cursor = record["cursor"]
    with opened(release, "state", record["settings"], tmp_path / "state") as player:
        with millwatch.Console(player.daemon.control).events(["trend/separator"], since=cursor["text"]) as events:
            assert next(events.catch_up()).sequence == int(cursor["after"]["trend/separator"]) + 1
    with running(release, release.read("access.json.xz")["settings"], tmp_path) as player:
        keys = {"key": tmp_path / "viewer.key", "server_key": tmp_path / "daemon.pub"}
        assert millwatch.Console(player.daemon.control, **keys).alarms() == []
