"""Connections to a daemon, with or without CURVE."""

import os
from dataclasses import dataclass, field
from typing import TypeAlias

import zmq
import zmq.auth

from millwatch._errors import InputError

KeyFile: TypeAlias = str | os.PathLike[str]
Socket: TypeAlias = "zmq.Socket[bytes]"


@dataclass(frozen=True)
class Keys:
    public: bytes = b""
    secret: bytes = field(default=b"", repr=False)
    server: bytes = b""

    @staticmethod
    def read(key: KeyFile | None, server_key: KeyFile | None) -> "Keys":
        """From the files given, or else from those that the environment names."""
        key = key or os.environ.get("MILLWATCH_KEY")
        server_key = server_key or os.environ.get("MILLWATCH_SERVER_KEY")
        if not key and not server_key:
            return Keys()
        if not key or not server_key:
            raise InputError("give both key, your own .key file, and server_key, the daemon's .pub file")
        secret = _read_key(key, secret=True)
        return Keys(zmq.curve_public(secret), secret, _read_key(server_key, secret=False))

    @property
    def hint(self) -> str:
        """A daemon that turns a client away does not say so."""
        if self.secret:
            return "Is server_key the daemon's, and is this key listed under access in its settings?"
        return "If it has access.key, give key and server_key."


def _read_key(file: KeyFile, secret: bool) -> bytes:
    try:
        found = zmq.auth.load_certificate(file)[1 if secret else 0] or b""
        zmq.curve_public(found)  # for its check of the length and the alphabet
    except OSError as error:
        raise InputError(f"cannot read {file}: {error}") from error
    except (ValueError, zmq.ZMQError):
        which, suffix = ("secret", ".key") if secret else ("public", ".pub")
        raise InputError(f"{file} holds no {which} key; use a {suffix} file from `millwatch keygen`") from None
    return found


def connect(kind: int, endpoint: str, keys: Keys) -> Socket:
    socket: Socket = zmq.Context.instance().socket(kind)
    socket.setsockopt(zmq.LINGER, 0)
    socket.setsockopt(zmq.IPV6, endpoint.startswith("tcp://["))
    if keys.secret:
        socket.setsockopt(zmq.CURVE_SERVERKEY, keys.server)
        socket.setsockopt(zmq.CURVE_PUBLICKEY, keys.public)
        socket.setsockopt(zmq.CURVE_SECRETKEY, keys.secret)
    try:
        socket.connect(endpoint)
    except zmq.ZMQError:
        socket.close()
        raise InputError(f"cannot connect to {endpoint!r}; use tcp://HOST:PORT or ipc://PATH") from None
    return socket


def receive(socket: Socket, seconds: float) -> list[bytes]:
    """The frames of the next message, or none if it does not come in that time."""
    return socket.recv_multipart() if socket.poll(max(round(seconds * 1000), 0)) else []
