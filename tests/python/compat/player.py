"""Plays recorded steps to a daemon.

A step says `what` it is, `via` which way it goes, what is sent, and what it `brings`. It may also have a relative
`tolerance` for floats, the `fields` that the answer must have, and `again` if it only reads, and may be repeated.
"""

import base64
import contextlib
import json
import os
import subprocess
import time
import urllib.error
import urllib.request
from typing import Any

import zmq
from rig import HTTP, PATIENCE, Daemon, program

from compat.answers import differences, fields_of
from compat.messages import Messages

Step = dict[str, Any]
# Views and metrics may be a second old.
CATCHING_UP = 15


class Player(contextlib.ExitStack):
    def __init__(self, daemon: Daemon, messages: Messages) -> None:
        super().__init__()
        self.daemon, self.messages = daemon, messages
        self._context = zmq.Context()
        self.callback(self._context.destroy, linger=0)
        self._ingest = self._connect(zmq.DEALER, daemon.ingest)
        self._control = self._connect(zmq.REQ, daemon.control)
        self._events = self._connect(zmq.SUB, daemon.events)

    def play(self, steps: list[Step]) -> None:
        assert steps
        for step in steps:
            deadline = time.monotonic() + CATCHING_UP
            while (wrong := faults_of(step, self.answer(step))) and step.get("again") and time.monotonic() < deadline:
                time.sleep(0.05)
            assert not wrong, "\n".join([f"{step['what']}:", *wrong])

    def answer(self, step: Step) -> Any:
        return getattr(self, f"_via_{step['via']}")(step)

    def ask(self, **request: Any) -> dict[str, Any]:
        self._control.send(self.messages.encode("ControlRequest", request))
        return self.messages.decode("ControlReply", self._control.recv())

    def alarms(self) -> dict[str, Any]:
        return {event["alarm"]["id"]: event for event in self.ask(status={})["status"].get("alarms", [])}

    def events(self) -> dict[str, list[Any]]:
        """All that are stored, by topic."""
        topics: dict[str, list[Any]] = {}
        for topic in sorted(self.ask(status={})["status"]["heartbeat"]["latest"]):
            events, page = topics.setdefault(topic, []), {"more": True}
            while page.get("more"):
                after = {topic: events[-1]["sequence"]} if events else {}
                page = self.ask(history={"after": after, "prefixes": [topic]})["history"]
                events += page.get("events", [])
        return topics

    def _connect(self, kind: int, endpoint: str) -> zmq.Socket:
        socket = self._context.socket(kind)
        socket.rcvtimeo, socket.rcvhwm = 1000 * PATIENCE, 0
        socket.connect(endpoint)
        return socket

    def _via_ingest(self, step: Step) -> Any:
        self._ingest.send_multipart([base64.b64decode(frame) for frame in step["frames"]])
        return self.messages.decode("Reply", self._ingest.recv())

    def _via_control(self, step: Step) -> Any:
        data = base64.b64decode(step["request"])
        if "shelve_seconds" in step:
            # Any recorded time would soon be past. Of two messages in a row, the fields of the later count.
            later = self.messages.new("ControlRequest")
            later.command.until.seconds = int(time.time()) + step["shelve_seconds"]
            data += later.SerializeToString()
        self._control.send(data)
        return self.messages.decode("ControlReply", self._control.recv())

    def _via_events(self, step: Step) -> Any:
        """The next message of a topic."""
        self._events.subscribe("")
        deadline = time.monotonic() + CATCHING_UP
        while time.monotonic() < deadline:
            topic, body = self._events.recv_multipart()
            if topic.decode() == step["topic"]:
                return self.messages.decode("Heartbeat" if topic == b"heartbeat" else "Event", body)
        return None

    def _via_http(self, step: Step) -> Any:
        body = base64.b64decode(step["body"]) if "body" in step else None
        request = urllib.request.Request(f"http://{self.daemon.http}{step['path']}", body, step.get("headers", {}))
        try:
            response = HTTP.open(request, timeout=PATIENCE)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            kind, text = response.headers.get_content_type(), response.read().decode("utf-8-sig")
        content = json.loads(text) if kind == "application/json" else _columns(text) if kind == "text/csv" else text
        return {"status": response.status, "type": kind, "body": content}

    def _via_command(self, step: Step) -> Any:
        words = [word.replace("{ingest}", self.daemon.ingest) for word in step["words"]]
        folder, environment = self.daemon.folder, {**os.environ, "MILLWATCH_CONTROL": self.daemon.control}
        done = subprocess.run(
            [program(), *words], cwd=folder, env=environment, capture_output=True, text=True, timeout=PATIENCE
        )
        tables = sorted(folder.glob(step["writes"])) if "writes" in step else []
        return {
            "status": done.returncode,
            "lines": [json.loads(line) for line in done.stdout.splitlines()] if "--json" in words else [],
            "tables": {table.name: _columns(table.read_text("utf-8-sig")) for table in tables},
            "log": done.stderr,
        }


def faults_of(step: Step, answer: Any) -> list[str]:
    wrong = list(differences(step["brings"], answer, step.get("tolerance", 0)))
    if "fields" in step:
        wrong += [f"{field} is gone" for field in sorted(set(step["fields"]) - fields_of(answer))]
    return [*wrong, f"The answer was {answer!r:.1000}"] if wrong else []


def _columns(table: str) -> list[str]:
    return table.splitlines()[0].split(",")
