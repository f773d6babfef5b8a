"""Numbers messages, keeps within the credit, and resends each until it is acknowledged."""

import contextlib
import math
import secrets
import time
from collections import Counter, deque
from dataclasses import dataclass

import zmq
from google.protobuf.message import DecodeError

from millwatch._errors import DataLost, Error, NoAnswer, Refused, log
from millwatch._parts import Part
from millwatch._sockets import Keys, connect, receive
from millwatch.v1.ingest_pb2 import Header, Probe, Reply, StreamInfo

REPLY_WAIT = 1.0
FIRST_PATIENCE = 10.0
REMARK_AFTER = 5.0
RETRY_PAUSE = 0.02
REDIRECT_PAUSE = 0.2
# In a cluster, the stream may have moved if the worker that had it is silent for this long.
ASK_ANEW_AFTER = 3.0
# Well under ZeroMQ's queue length, beyond which the daemon's replies would be dropped.
MOST_IN_FLIGHT = 256
# These are about the sender or the stream, so no later message would fare better.
FINAL_REASONS = ("stream_failed", "forbidden", "unknown_stream")


@dataclass
class Pending:
    part: Part
    sequence: int
    cost: int


class Sender:
    def __init__(self, endpoint: str, stream: str, source: str, keys: Keys, patience: float | None) -> None:
        self.info = StreamInfo()
        self.dropped_rows: Counter[str] = Counter()
        # By number, as a message may be refused again after a restart.
        self.refusals: dict[int, Refused] = {}
        # Not yet acknowledged. The first `_sent` of them are on their way.
        self.pending: deque[Pending] = deque()
        self._sent = self._sent_bytes = self._credit = 0
        self._endpoint, self._stream, self._source = endpoint, stream, source
        self._keys, self._patience = keys, patience
        self._daemon_run = self._probes = 0
        # Nothing is sent until the last probe's answer has told where to go on from.
        self._probing = False
        self._heard_at = self._acknowledged_at = time.monotonic()
        self._said_waiting = False
        self.count_anew()
        self._first_endpoint, self._connected_at = endpoint, time.monotonic()
        self._socket = connect(zmq.DEALER, endpoint, keys)
        try:
            self._probe()
            while self._probing:
                self._await_reply()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._socket.close()

    def count_anew(self) -> None:
        """Starts another run. The daemon does not store the number of every refused message, so after a restart it
        would seem to have lost one."""
        self._run = secrets.randbelow(2**63 - 1) + 1
        self._sequence = 0
        self.refusals.clear()
        if self._probing:
            self._probe()

    def send(self, part: Part) -> None:
        """Waits while there is no credit."""
        self._sequence += 1
        self._address(part.header).sequence = self._sequence
        self.pending.append(Pending(part, self._sequence, part.cost()))
        while frames := receive(self._socket, 0):
            self._handle(frames[0])
        self._heard_at = time.monotonic()  # between calls, nobody asked the daemon for a sign of life
        if len(self.pending) == 1:
            self._acknowledged_at = self._heard_at
        self._transmit()
        while self._sent < len(self.pending):
            self._await_reply()
            self._transmit()

    def drain(self) -> None:
        self._heard_at = time.monotonic()
        self._transmit()
        while self.pending:
            self._await_reply()
            self._transmit()

    def _address(self, header: Header) -> Header:
        header.stream, header.source, header.run = self._stream, self._source, self._run
        return header

    def _post(self, *frames: bytes) -> None:
        # The queue fills only with probes for an absent daemon. What finds no room is as if lost on the way.
        with contextlib.suppress(zmq.Again):
            self._socket.send_multipart(frames, zmq.DONTWAIT, copy=False)

    def _transmit(self) -> None:
        while not self._probing and self._sent < min(len(self.pending), MOST_IN_FLIGHT):
            message = self.pending[self._sent]
            if self._sent > 0 and self._sent_bytes + message.cost > self._credit:
                return
            message.part.header.resends_from = self.pending[0].sequence
            self._post(message.part.header.SerializeToString(), message.part.frame)
            self._sent += 1
            self._sent_bytes += message.cost

    def _probe(self) -> None:
        self._probes += 1
        self._probing = True
        self._post(self._address(Header(probe=Probe(id=self._probes))).SerializeToString())

    def _connect_to(self, endpoint: str) -> None:
        self._socket.close()
        self._socket = connect(zmq.DEALER, endpoint, self._keys)
        self._endpoint, self._connected_at = endpoint, time.monotonic()

    def _follow(self, owner: str) -> None:
        self._expect_patience()
        if not owner or self._endpoint != self._first_endpoint:
            time.sleep(REDIRECT_PAUSE)  # while the workers disagree, they must not keep a sender busy between them
        self._connect_to(owner or self._first_endpoint)
        self._probe()

    def _expect_patience(self) -> None:
        patience = self._patience if self._patience is not None else math.inf if self._daemon_run else FIRST_PATIENCE
        if time.monotonic() - self._heard_at >= patience:
            raise NoAnswer(
                f"no answer from {self._endpoint} for {patience:g} s; is `millwatch run` listening there? "
                + self._keys.hint
            )

    def _await_reply(self) -> None:
        if frames := receive(self._socket, REPLY_WAIT):
            return self._handle(frames[0])
        self._expect_patience()
        now = time.monotonic()
        if self._endpoint != self._first_endpoint and now - max(self._heard_at, self._connected_at) > ASK_ANEW_AFTER:
            self._connect_to(self._first_endpoint)
        if self.pending and now - self._acknowledged_at > REMARK_AFTER and not self._said_waiting:
            self._said_waiting = True
            away = now - self._heard_at > 2 * REPLY_WAIT
            trouble = "does not answer" if away else "is busy or out of disk space, and does not acknowledge"
            log.warning("the daemon %s; keeping the data for %s until it does", trouble, self._stream)
        self._probe()

    def _handle(self, frame: bytes) -> None:
        try:
            reply = Reply.FromString(frame)
        except DecodeError:
            reply = Reply()
        if reply.daemon_run == 0:
            raise Error(f"{self._endpoint} is not the ingest socket of a millwatch daemon")
        refusal = reply.refusal
        if refusal.reason == "other_worker":
            return self._follow(reply.owner)
        self._heard_at = time.monotonic()
        if refusal.reason in FINAL_REASONS or (refusal.reason and not refusal.sequence):
            raise Refused(refusal.message, refusal.reason)
        if reply.run != self._run:
            return
        if refusal.reason and not refusal.retry and refusal.reason != "duplicate":
            what = next((p.part.label for p in self.pending if p.sequence == refusal.sequence), "data")
            text = f"the daemon refused {what} ({refusal.reason}): {refusal.message}"
            self.refusals[refusal.sequence] = Refused(text, refusal.reason)
        restarted = self._daemon_run not in (0, reply.daemon_run)
        self._daemon_run = reply.daemon_run
        self._expect_nothing_lost(reply, restarted)
        self.dropped_rows.update(dict(reply.dropped_rows))
        self._credit = reply.credit_bytes
        self._forget_up_to(reply.acknowledged)

        if reply.HasField("info") and reply.info.probe_id == self._probes:
            self.info = reply.info
            self._probing = False
            while self._sent > 0 and self.pending[self._sent - 1].sequence > reply.queued:
                self._sent -= 1
                self._sent_bytes -= self.pending[self._sent].cost
        elif restarted or (refusal.retry and not self._probing):
            time.sleep(RETRY_PAUSE)
            self._probe()

    def flag(self, setting: str, default: bool) -> bool:
        return self.info.settings.get(setting, str(default)).lower() in ("true", "yes", "on")

    def _expect_nothing_lost(self, reply: Reply, restarted: bool) -> None:
        if restarted and not self.flag("journal", default=True):
            log.warning(
                "the daemon has restarted, and %s has no journal; a crash loses the data since its last checkpoint",
                self._stream,
            )
        if reply.missed > 0 or (restarted and reply.acknowledged < self._sequence - len(self.pending)):
            raise DataLost(
                "the daemon has restarted without what it had acknowledged; check that it has a state_dir, "
                "and send the data again"
            )

    def _forget_up_to(self, acknowledged: int) -> None:
        while self.pending and self.pending[0].sequence <= acknowledged:
            settled = self.pending.popleft()
            self._acknowledged_at, self._said_waiting = time.monotonic(), False
            if self._sent > 0:
                self._sent -= 1
                self._sent_bytes -= settled.cost
