"""The client uses the key files of `millwatch keygen`, as the commands do."""

from datetime import UTC, datetime

import pytest
from rig import PATIENCE, program, run


@pytest.fixture
def daemon(start_daemon, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("daemon", "gateway", "anna", "ben"):
        run(program(), "keygen", name)
    access = {"key": "../daemon.key", "feed": ["../gateway.pub"], "operate": ["../anna.pub"], "watch": ["../ben.pub"]}
    return start_daemon({"access": access, "streams": {"mill": {"kind": "sensors", "silent_after": "10ms"}}})


def test_each_key_has_its_rights(millwatch, daemon, monkeypatch):
    monkeypatch.setenv("MILLWATCH_SERVER_KEY", "daemon.pub")
    monkeypatch.setenv("MILLWATCH_KEY", "anna.key")
    monkeypatch.setenv("MILLWATCH_CONTROL", daemon.control)
    ben = millwatch.Console(key="ben.key")
    events = ben.events(["alarm"])
    alarm = events.poll(PATIENCE).alarm
    with pytest.raises(millwatch.Refused, match="access.operate"):
        ben.ack(alarm)
    millwatch.Console(who="Anna").ack(alarm)
    assert events.poll(PATIENCE).alarm.action.who == "Anna (key anna)"

    with millwatch.Feed("mill", daemon.ingest, key="gateway.key") as feed:
        feed.send_rows({"a": 1}, datetime(2025, 1, 1, tzinfo=UTC))
        feed.drain()
        assert daemon.metric("millwatch_rows_received_total") == 1
        daemon.settings["access"]["feed"] = ["../ben.pub"]
        daemon.write_settings()
        run(program(), "reload")
        with pytest.raises(millwatch.Refused, match="access.feed"):
            feed.flush()


def test_wrong_keys_are_explained(millwatch, daemon):
    with pytest.raises(millwatch.NoAnswer, match="is this key listed"):
        millwatch.Feed("mill", daemon.ingest, key="anna.key", server_key="daemon.pub", patience=0.2)
    with pytest.raises(millwatch.NoAnswer, match="give key and server_key"):
        millwatch.Console(daemon.control, patience=0.2).alarms()
    for words, key, server_key in [
        ("give both", "anna.key", None),
        ("holds no secret key", "anna.pub", "daemon.pub"),
        ("holds no public key", "anna.key", daemon.settings_file),
        ("cannot read", "nobody.key", "daemon.pub"),
    ]:
        with pytest.raises(millwatch.InputError, match=words):
            millwatch.Console(daemon.control, key=key, server_key=server_key)
