"""What each release stored opens whole, and goes on."""

import time
from datetime import datetime

import pytest
from compat.release import RELEASES
from compat.running import STORES, opened, running

pytestmark = pytest.mark.parametrize("release", RELEASES, ids=str)
each_store = pytest.mark.parametrize("store", STORES)


@pytest.fixture
def record(release, store):
    return release.read(f"{store}.json.xz")


@pytest.fixture
def player(release, store, record, tmp_path):
    with opened(release, store, record["settings"], tmp_path) as player:
        yield player


def ends_a_shelf(event):
    """No shelf lasts over a year, so these are all that time may bring."""
    alarm = event.get("alarm", {})
    return alarm.get("action", {}).get("verb") == "UNSHELVE" and alarm["state"] == "UNACKNOWLEDGED"


def expect_whole(player, record):
    # The alarms come first, so that the history has each shelf's end that they show.
    alarms, events = player.alarms(), player.events()
    for topic, stored in record["events"].items():
        assert events[topic][: len(stored)] == stored, topic
    since = [event for topic in events for event in events[topic][len(record["events"].get(topic, [])) :]]
    news = [event for event in since if "alarm" in event or "action" in event]
    assert all(map(ends_a_shelf, news)), news

    assert alarms.keys() == record["alarms"].keys()
    for name, event in alarms.items():
        was = record["alarms"][name]
        if event != was:
            assert event in news and was["alarm"]["state"] == "SHELVED", f"{event} was {was}"
            assert datetime.fromisoformat(was["alarm"]["shelved_until"]).timestamp() <= time.time()
    player.play(record["held"])


@each_store
def test_it_has_the_same_events_alarms_and_models_and_keeps_them(release, store, record, tmp_path):
    with opened(release, store, record["settings"], tmp_path) as player:
        expect_whole(player, record)
        player.daemon.stop()
    with running(release, record["settings"], tmp_path) as player:
        expect_whole(player, record)


@each_store
def test_it_goes_on_judging_and_finds_new_faults(player, record):
    player.play(record["onward"])


@pytest.mark.parametrize("store", ["state"])
def test_it_rolls_back_to_its_earlier_models(player, record):
    player.play(record["back"])


@each_store
def test_a_console_goes_on_from_its_cursor(player, record):
    def place(event):
        (body,) = event.keys() - {"stream", "time", "sequence"}
        return event["stream"], body, event["sequence"]

    cursor = record["cursor"]
    stored = {place(event) for events in record["events"].values() for event in events}
    missed = [each for topic, held in record["events"].items() for each in held[int(cursor["after"].get(topic, 0)) :]]
    printed = player.daemon.json_lines("watch", "--since", cursor["text"], "--once", "--shadow")
    assert missed and sorted(each for each in map(place, printed) if each in stored) == sorted(map(place, missed))


@pytest.mark.parametrize("store", ["state"])
def test_a_kill_as_a_checkpoint_begins_loses_nothing(release, store, record, tmp_path):
    release.unpack(store, tmp_path)
    journals = list(tmp_path.glob("state/streams/*/journal"))
    assert journals
    for journal in journals:
        journal.rename(journal.with_name("journal-older"))
    with running(release, record["settings"], tmp_path) as player:
        expect_whole(player, record)
