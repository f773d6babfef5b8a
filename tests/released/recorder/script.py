"""Takes steps on the release's daemon, and writes down each with the part of its answer that must stay."""

import base64
import time
from collections import Counter
from collections.abc import Iterable
from typing import Any

from compat.answers import fields_of
from compat.player import Player, Step, faults_of

from recorder.simulation import Message

TAKEN = {"refusal": None, "dropped_rows": None}
# Of what is measured or fitted, which a later release may do a little better.
ROUGHLY = 0.05
YEAR = 365 * 86400


def encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()


def pick(answer: Any, paths: Iterable[str]) -> Any:
    """The part of it that the dotted paths lead to, through lists."""
    if isinstance(answer, list):
        return [pick(item, paths) for item in answer]
    below: dict[str, list[str]] = {}
    for path in paths:
        key, _, rest = path.partition(".")
        below.setdefault(key, []).append(rest)
    return {key: answer[key] if "" in rest else pick(answer[key], rest) for key, rest in below.items() if key in answer}


class Script:
    def __init__(self, player: Player, sent: Counter[str] | None = None) -> None:
        """`sent` has the last number of each stream's sender."""
        self.player, self.sent = player, Counter(sent)
        self.steps: list[Step] = []

    def take(self, step: Step, keep: str = "", must: dict[str, Any] | None = None, fields: bool = False) -> Any:
        """`keep` has paths, with blanks between them. `must` is what the release itself has to answer."""
        answer = self.player.answer(step)
        step["brings"] = {**pick(answer, keep.split()), **(must or {})}
        wrong = [f"there is no {path}" for path in keep.split() if path not in fields_of(answer)]
        wrong += faults_of(step, answer)
        assert not wrong, f"{step['what']}: {wrong}\n{answer!r:.3000}"
        if fields:
            step["fields"] = sorted(fields_of(answer))
        self.steps.append(step)
        return answer

    def ingest(self, what: str, header: dict[str, Any], *frame: bytes, keep: str = "", **must: Any) -> Any:
        frames = [encoded(each) for each in (self.player.messages.encode("Header", header), *frame)]
        return self.take({"what": what, "via": "ingest", "frames": frames}, keep, must)

    def send(self, what: str, stream: str, message: Message, flush: bool = False) -> None:
        """As the next message of the stream's one sender."""
        self.sent[stream] += 1
        number = self.sent[stream]
        header = {"stream": stream, "source": "gateway", "run": 7, "sequence": number, "resends_from": number}
        header |= {"flush": flush, **message.header}
        self.ingest(f"{stream} takes {what}", header, message.frame, acknowledged=str(number), **TAKEN)

    def ask(self, what: str, request: dict[str, Any], keep: str = "", must: Any = None, **more: Any) -> Any:
        data = encoded(self.player.messages.encode("ControlRequest", request))
        step = {"what": what, "via": "control", "request": data, **more}
        if not request.keys() & {"command", "reload"}:
            step["again"] = True
        return self.take(step, keep, must or {"error": None})

    def order(self, stream: str, verb: str, target: str = "", number: int = 0, **command: Any) -> Any:
        more = {"shelve_seconds": YEAR} if verb == "SHELVE" else {}
        action = {"verb": verb, "target": target, "number": number, "who": "anna", "why": "for the record"}
        request = {"command": {"stream": stream, "action": action, **command}}
        return self.ask(f"{stream} carries out {verb} {target}".strip(), request, fields=["done"], **more)

    def relearn(self, stream: str, message: Message) -> None:
        part = {"id": 1, "header": message.header, "frame": encoded(message.frame)}
        for upload in (part, {"id": 1, "part": 1, "last": True}):
            self.order(stream, "RELEARN", upload=upload)

    def find_alarm(self, stream: str, about: str, kind: str) -> dict[str, Any]:
        """The current one of that kind with those letters in its id."""
        deadline = time.monotonic() + 5
        while time.monotonic() < deadline:
            alarms = [event["alarm"] for event in self.player.alarms().values() if event["stream"] == stream]
            for alarm in alarms:
                if about in alarm["id"] and alarm["kind"] == kind and alarm.get("active"):
                    return alarm
            time.sleep(0.02)
        raise AssertionError(f"{stream} has no {kind} about '{about}', but {pick(alarms, ['id', 'kind'])}")

    def expect_alarm(self, stream: str, about: str, kind: str) -> dict[str, Any]:
        alarm = self.find_alarm(stream, about, kind)
        must = {"status": {"alarms": [{"alarm": pick(alarm, ["id", "kind", "active", "state"])}]}}
        self.ask(f"{alarm['id']} is {alarm['state']}", {"status": {}}, must=must)
        return alarm

    def expect_no_alarm(self, stream: str, about: str) -> None:
        step = {"what": f"{stream} has no new alarm about '{about}'", "via": "http"}
        step["path"] = f"/api/v1/alarms?stream={stream}&state=unacknowledged&text={about}"
        self.take(step, must={"status": 200, "body": {"matching": 0}})

    def expect_results(self, what: str, stream: str, after: int, keep: str) -> None:
        """The events of `result/STREAM` beyond that number which have one of the paths."""
        topic = f"result/{stream}"
        request = {"history": {"after": {topic: after}, "prefixes": [topic]}}
        events = [pick(event, keep.split()) for event in self.player.ask(**request)["history"]["events"]]
        assert set(keep.split()) <= fields_of(events), f"{what}: {events}"
        self.ask(what, request, must={"history": {"events": [each for each in events if each]}}, tolerance=ROUGHLY)

    def get(self, path: str, keep: str = "", status: int = 200, **more: Any) -> Any:
        step = {"what": f"GET {path}", "via": "http", "path": path, "again": True, **more}
        return self.take(step, f"type {keep}", {"status": status}, fields=True)

    def post(self, path: str, body: bytes, status: int, **headers: str) -> None:
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        step = {"what": f"POST {path}", "via": "http", "path": path, "body": encoded(body), "headers": named}
        self.take(step, must={"status": status}, fields=True)

    def command(self, line: str, keep: str = "", status: int = 0, **more: Any) -> None:
        step = {"what": f"millwatch {line}", "via": "command", "words": line.split(), **more}
        self.take(step, f"tables {keep}", {"status": status}, fields=True)
