"""What was written against each release still works: its messages, requests, commands, settings and keys."""

import shutil

import pytest
from compat.release import RELEASES
from compat.running import running
from compat.surface import losses
from compat.surface_monitoring import alertmanager, describe_alerts, describe_metrics
from rig import program, run, wait_until

pytestmark = pytest.mark.parametrize("release", RELEASES, ids=str)


def test_its_messages_bring_what_they_did_and_so_do_metrics_and_alerts(release, tmp_path):
    record = release.read("conversation.json.xz")
    with (
        alertmanager() as (url, alerts),
        running(release, {**record["settings"], "alertmanager": url}, tmp_path) as player,
    ):
        player.play(record["steps"])
        assert list(losses(record["metrics"], describe_metrics(player.daemon.get("/metrics")))) == []
        assert list(losses(record["alerts"], describe_alerts(wait_until(lambda: alerts, "an alert")))) == []


def test_its_keys_and_tokens_give_the_same_rights(release, tmp_path):
    record = release.read("access.json.xz")
    with running(release, record["settings"], tmp_path) as player:
        player.play(record["steps"])


def test_its_settings_are_valid(release, tmp_path):
    release.unpack("files", tmp_path)
    files = sorted(release.folder.glob("settings/*.yaml"))
    assert files
    for file in files:
        run(program(), "check", shutil.copy(file, tmp_path))
