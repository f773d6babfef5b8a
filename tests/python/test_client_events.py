"""Events come without gaps, and alarms can be handled."""

import resource
import shutil
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from rig import PATIENCE, wait_until

START = datetime(2025, 3, 3, tzinfo=UTC)
CAMERAS = "streams: {camera: {kind: images, silent_after: 0s}, camera2: {kind: images, silent_after: 0s}}"
SILENT = "streams: {mill: {kind: sensors, silent_after: 10ms}, kiln: {kind: sensors, silent_after: 10ms}}"


def send_frames(millwatch, daemon, numbers, stream="camera"):
    """Each makes a result that is named by its number."""
    images = np.stack([np.full((8, 8), 50 + number % 100, "u1") for number in numbers])
    with millwatch.Feed(stream, daemon.ingest) as feed:
        feed.send_images(images, [START + timedelta(seconds=n) for n in numbers], names=map(str, numbers))


def next_frames(events, count):
    numbers = []
    while len(numbers) < count:
        event = events.poll(PATIENCE)
        assert event is not None, f"only {len(numbers)} frames came"
        if event.HasField("frame"):
            numbers.append(int(event.frame.name))
    return numbers


def silent_plant(millwatch, start_daemon):
    """A console of a daemon with two standing alarms."""
    daemon = start_daemon(SILENT)
    console = millwatch.Console(daemon.control, who="anna")
    wait_until(lambda: len(console.alarms()) == 2)
    return daemon, console


def test_a_slow_reader_misses_nothing_across_a_crash(millwatch, start_daemon):
    daemon = start_daemon(CAMERAS)
    with millwatch.Console(daemon.control).events(["result/camera"]) as events:
        send_frames(millwatch, daemon, range(10))
        assert next_frames(events, 10) == list(range(10))
        send_frames(millwatch, daemon, range(10, 3000))
        send_frames(millwatch, daemon, range(5), "camera2")
        daemon.restart(kill=True)
        send_frames(millwatch, daemon, range(3000, 3010))
        assert next_frames(events, 3000) == list(range(10, 3010))
        assert [event for event in events.catch_up() if event.HasField("frame")] == []
        assert events.poll(0) is None


def test_a_cursor_covers_only_what_was_given(millwatch, start_daemon):
    daemon = start_daemon(CAMERAS)
    console = millwatch.Console(daemon.control)
    send_frames(millwatch, daemon, range(20))
    with console.events(since="0") as events:
        assert next_frames(events, 7) == list(range(7))
    daemon.restart()
    assert next_frames(console.events(since=events.cursor), 13) == list(range(7, 20))
    watched = daemon.json_lines("watch", "--once", "--since", events.cursor)
    assert [int(event["frame"]["name"]) for event in watched if "frame" in event] == list(range(7, 20))


def test_a_reader_that_stops_among_the_standing_alarms_loses_none(millwatch, start_daemon):
    daemon = start_daemon("streams: {camera: {kind: images, camera_frames: 2}}")
    console = millwatch.Console(daemon.control)
    with millwatch.Feed("camera", daemon.ingest) as feed:
        feed.send_images(np.zeros((5, 8, 8), "u1"), None)
    daemon.settings["streams"]["camera"]["silent_after"] = "10ms"
    daemon.restart()
    standing = wait_until(lambda: len(ids := {alarm.id for alarm in console.alarms()}) > 1 and ids)
    events = console.events(["alarm"])
    at_first = events.cursor
    first = next(events).alarm.id
    assert {event.alarm.id for event in console.events(["alarm"], since=at_first).catch_up()} == standing
    assert {event.alarm.id for event in console.events(["alarm"], since=events.cursor).catch_up()} == standing - {first}


def test_a_new_store_is_told_and_read_from_its_start(millwatch, start_daemon):
    daemon = start_daemon("streams: {camera: {kind: images}}")
    console = millwatch.Console(daemon.control)
    live = console.events(["result"])
    send_frames(millwatch, daemon, range(3))
    assert next_frames(live, 3) == [0, 1, 2]
    cursor = live.cursor
    daemon.kill()
    shutil.rmtree(daemon.folder / "state")
    daemon.start()
    with pytest.warns(millwatch.MissedEventsWarning, match="camera has started with a new store"):
        wait_until(lambda: live.poll(0.1) is None and live.cursor != cursor)
    send_frames(millwatch, daemon, range(10, 15))
    assert next_frames(live, 5) == list(range(10, 15))
    with pytest.warns(millwatch.MissedEventsWarning, match="new store"):
        assert next_frames(console.events(since=cursor), 5) == list(range(10, 15))
    with pytest.warns(millwatch.MissedEventsWarning, match="has not reached result/camera=99"):
        assert next_frames(console.events(since="result/camera=99"), 5) == list(range(10, 15))


def test_events_that_are_no_longer_stored_are_told(millwatch, start_daemon):
    daemon = start_daemon("streams: {camera: {kind: images, history_limit: 1KiB}}")
    send_frames(millwatch, daemon, range(200))
    daemon.restart()
    with pytest.warns(millwatch.MissedEventsWarning) as caught:
        first = next(millwatch.Console(daemon.control).events(["result"], since="0"))
    assert f"{first.sequence - 1} of the events of result/camera" in str(
        caught.pop(millwatch.MissedEventsWarning).message
    )


def test_a_dead_daemon_is_told(millwatch, start_daemon, caplog):
    daemon = start_daemon(CAMERAS)
    events = millwatch.Console(daemon.control).events(["result"], patience=3)
    daemon.kill()
    with pytest.raises(millwatch.NoAnswer, match="no alarms can arrive"):
        next(events)
    assert not events.connected
    assert "has stopped answering" in caplog.text
    daemon.start()
    send_frames(millwatch, daemon, range(2))
    assert [event.frame.name for event in events.catch_up()] == ["0", "1"]
    assert events.connected


def test_an_alarm_that_cannot_be_stored_comes_once(millwatch, start_daemon):
    daemon = start_daemon("streams: {camera: {kind: images, silent_after: 0s}}")
    console = millwatch.Console(daemon.control)
    live = console.events(["alarm"])
    unlimited = resource.RLIM_INFINITY
    with millwatch.Feed("camera", daemon.ingest) as feed:
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (8000, unlimited))
        try:
            feed.send_image(np.random.default_rng(1).integers(50, 99, (200, 200), "u1"), START)
            for events in (live, console.events(["alarm"], since="0")):
                event = events.poll(PATIENCE)
                assert (event.alarm.kind, event.sequence) == (millwatch.Alarm.STORAGE_FAILED, 0)
            assert list(live.catch_up()) == []
        finally:
            resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    stored = live.poll(PATIENCE)
    assert (stored.alarm.kind, stored.sequence) == (millwatch.Alarm.STORAGE_FAILED, 1)


def test_shadow_alarms_come_only_when_asked_for(millwatch, start_daemon):
    daemon = start_daemon("streams: {mill: {kind: sensors, silent_after: 10ms, shadow: true}}")
    console = millwatch.Console(daemon.control)
    assert millwatch.topic_of(console.events("shadow").poll(PATIENCE)) == "shadow/mill"
    assert list(console.events(since="0").catch_up()) == []


def test_alarms_are_acknowledged_shelved_and_unshelved(millwatch, start_daemon):
    daemon, console = silent_plant(millwatch, start_daemon)
    states = millwatch.Alarm
    (mill,) = console.alarms("mill")
    events = console.events(["alarm/mill"])
    assert mill.id in console.ack(mill, why="seen")[0]
    assert [alarm.state for alarm in console.alarms()] == [states.UNACKNOWLEDGED, states.ACKNOWLEDGED]

    until = datetime.now(UTC) + timedelta(hours=8)
    console.shelve(mill.id, until=until, why="being replaced")
    assert console.alarms("mill")[0].shelved_until.ToDatetime(UTC) == until
    console.shelve(mill.id, duration=timedelta(days=2), why="parts are late")
    assert (console.alarms("mill")[0].shelved_until.ToDatetime(UTC) - until).days == 1
    assert len(console.unshelve(mill.incident)) == 1
    assert len(console.ack(mill.incident)) == 2

    steps = [event.alarm for event in events.catch_up()]
    waiting, known, shelved = states.UNACKNOWLEDGED, states.ACKNOWLEDGED, states.SHELVED
    assert [step.state for step in steps] == [waiting, known, shelved, shelved, waiting, known]
    assert (steps[1].action.who, steps[1].action.why) == ("anna", "seen")
    daemon.restart(kill=True)
    assert [event["alarm"]["state"] for event in daemon.json_lines("alarms", "list")] == ["ACKNOWLEDGED"] * 2


def test_alarms_are_taken_out_of_service_and_returned(millwatch, start_daemon):
    _, console = silent_plant(millwatch, start_daemon)
    states = millwatch.Alarm
    (mill,) = console.alarms("mill")
    console.take_out_of_service(mill, why="pulled")
    assert [alarm.state for alarm in console.alarms()] == [states.UNACKNOWLEDGED, states.OUT_OF_SERVICE]
    assert len(console.take_out_of_service(mill.incident, why="the kiln too")) == 1
    assert len(console.return_to_service(mill.incident)) == 2
    assert [alarm.state for alarm in console.alarms()] == [states.UNACKNOWLEDGED] * 2


def raise_anew(millwatch, daemon, console):
    """Ends the mill's silence for a moment, and returns the alarm that stood before."""
    (old,) = console.alarms("mill")
    with millwatch.Feed("mill", daemon.ingest) as feed:
        feed.send_rows({"a": 1}, START)
    wait_until(lambda: console.alarms("mill")[0].number > old.number)
    return old


def test_a_mark_is_for_the_alarm_that_was_seen(millwatch, start_daemon):
    daemon, console = silent_plant(millwatch, start_daemon)
    old = raise_anew(millwatch, daemon, console)
    console.mark(old, "nuisance", why="a test")
    console.mark(console.alarms("mill")[0], "true")
    marks = [event["action"] for event in daemon.json_lines("alarms", "history") if "action" in event]
    assert [(mark["verb"], int(mark["number"])) for mark in marks] == [
        ("MARK_NUISANCE", old.number),
        ("MARK_TRUE", old.number + 1),
    ]


def test_a_link_is_lost_even_if_its_trouble_has_no_words(millwatch, start_daemon):
    daemon, console = silent_plant(millwatch, start_daemon)
    with millwatch.Feed("mill", daemon.ingest) as feed:
        for trouble, lost in ((str(TimeoutError()), True), (None, False)):
            feed.send_link("plc", trouble)
            feed.drain()
            assert {alarm.id: alarm.active for alarm in console.alarms("mill")}["mill/link/plc"] == lost


def test_a_refused_command_does_not_hold_up_the_rest(millwatch, start_daemon):
    _, console = silent_plant(millwatch, start_daemon)
    (kiln,), (mill,) = console.alarms("kiln"), console.alarms("mill")
    console.ack(kiln)
    with pytest.raises(millwatch.Refused, match="is already acknowledged"):
        console.ack(kiln, mill)
    assert console.alarms("mill")[0].state == millwatch.Alarm.ACKNOWLEDGED
    with pytest.raises(millwatch.Refused, match="max_shelve"):
        console.shelve(mill, duration=timedelta(days=99), why="for good")


def test_an_alarm_that_was_raised_anew_is_not_acknowledged_unseen(millwatch, start_daemon):
    daemon, console = silent_plant(millwatch, start_daemon)
    old = raise_anew(millwatch, daemon, console)
    with pytest.raises(millwatch.InputError, match="raised anew"):
        console.ack(old)


def test_mistakes_are_not_taken_for_a_quiet_plant(millwatch, start_daemon):
    _, console = silent_plant(millwatch, start_daemon)
    alarm = console.alarms("mill")[0]
    for words, call in {
        "no topics": lambda: console.events(["alarms"]),
        "kiln, mill": lambda: console.events(["alarm/mil"]),
        "since has ''": lambda: console.events(since=""),
        "since has 'alarm/mill='": lambda: console.events(since="alarm/kiln=1,alarm/mill="),
        "nearest is 'mill'": lambda: console.alarms("mil"),
        f"nearest is '{alarm.id}'": lambda: console.ack(alarm.id + "x"),
        "with a zone": lambda: console.shelve(alarm, until=datetime(2030, 1, 1), why="x"),
        "must be a timedelta": lambda: console.shelve(alarm, duration=8, why="x"),
        "give an Alarm": lambda: console.mark(alarm.id, "true"),
        "use 'true' or 'nuisance'": lambda: console.mark(alarm, True),
        "say how long": lambda: console.shelve(alarm, why="x"),
    }.items():
        with pytest.raises(millwatch.InputError, match=words):
            call()
