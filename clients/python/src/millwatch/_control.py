"""Asks a daemon's control socket."""

import zmq
from google.protobuf.message import DecodeError

from millwatch._errors import NoAnswer, Refused, log
from millwatch._sockets import Keys, Socket, connect, receive
from millwatch.v1.control_pb2 import ControlReply, ControlRequest, Status, StatusRequest

CHECK_PERIOD = 2.0


class Control:
    def __init__(self, endpoint: str, keys: Keys, patience: float) -> None:
        self.endpoint, self.keys, self._patience = endpoint, keys, patience

    def try_ask(self, request: ControlRequest, seconds: float) -> ControlReply | None:
        """None if there is no answer in that time."""
        with self._post(request) as socket:
            return _await_reply(socket, seconds)

    def try_status(self, seconds: float) -> Status | None:
        reply = self.try_ask(ControlRequest(status=StatusRequest()), seconds)
        if reply is None or not (reply.HasField("status") or reply.failed):
            return None
        return unless_error(reply).status

    def status(self) -> Status:
        status = self.try_status(self._patience)
        if status is None:
            raise NoAnswer(
                f"no answer from {self.endpoint} for {self._patience:g} s; is that the control socket of "
                f"`millwatch run`? {self.keys.hint}"
            )
        for trouble in status.troubles:
            log.warning("%s", trouble)
        return status

    def ask(self, request: ControlRequest, run: int) -> ControlReply:
        """Waits for as long as that run of the daemon lives, as a stream may be busy fitting."""
        with self._post(request) as socket:
            alive = True
            while (reply := _await_reply(socket, CHECK_PERIOD)) is None:
                if not alive:
                    raise NoAnswer("the daemon stopped before it answered; look at the alarm to see what was done")
                status = self.try_status(self._patience)
                alive = status is not None and status.heartbeat.daemon_run == run
            return unless_error(reply)

    def _post(self, request: ControlRequest) -> Socket:
        """A socket for each request, so that a late answer cannot be taken for the next one's."""
        socket = connect(zmq.DEALER, self.endpoint, self.keys)
        socket.send(request.SerializeToString())
        return socket


def unless_error(reply: ControlReply) -> ControlReply:
    if reply.HasField("error"):
        raise Refused(reply.error)
    return reply


def _await_reply(socket: Socket, seconds: float) -> ControlReply | None:
    frames = receive(socket, seconds)
    try:
        return ControlReply.FromString(frames[0]) if frames else None
    except DecodeError:
        return None
