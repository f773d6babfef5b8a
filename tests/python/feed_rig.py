"""The other parties of MQTT and line protocol: a broker and its client, Sparkplug's coder and InfluxData's client."""

import json
import subprocess
import sys
from pathlib import Path

import paho.mqtt.client as paho
from plant import get
from rig import CHECKOUT, PATIENCE, reserve_port, run, wait_until

# 2025-03-01 12:00 UTC, in seconds and milliseconds since 1970.
S = 1_740_830_400
MS = S * 1000


def node(script, *words, given):
    return run("node", CHECKOUT / "tests/peers" / script, sys.prefix, *words, input=json.dumps(given))


def encode(*payloads):
    return [bytes.fromhex(text) for text in json.loads(node("sparkplug.mjs", "encode", given=payloads))]


def decode(payload):
    return json.loads(node("sparkplug.mjs", "decode", given=[payload.hex()]))[0]


def write_points(daemon, bucket, points, precision="ms", token=""):
    given = {"url": f"http://{daemon.http}", "token": token, "bucket": bucket, "precision": precision, "points": points}
    node("influx.mjs", given=given)


def milliseconds(time):
    return time.value // 10**6


def metric(name=None, value=None, type="Double", **more):
    return {**({"name": name} if name else {}), "value": value, "type": type, **more}


def on_change(frame, edge="plant/edge"):
    """A frame as a Sparkplug node sends it: a birth, and then the changes by alias. Pairs of topic and payload."""
    payloads, before = [], None
    for seq, (time, row) in enumerate(zip(frame.index, frame.to_numpy().tolist(), strict=True)):
        metrics = [
            metric(None if before else tag, value, alias=alias, timestamp=milliseconds(time))
            for alias, (tag, value) in enumerate(zip(frame, row, strict=True))
            if not before or value != before[alias]
        ]
        payloads.append({"timestamp": milliseconds(time), "seq": seq % 256, "metrics": metrics})
        before = row
    topics = [f"spBv1.0/{edge.replace('/', '/NDATA/' if i else '/NBIRTH/')}" for i in range(len(frame))]
    return list(zip(topics, encode(*payloads), strict=True))


def values_of(daemon, tag, stream="mill", **params):
    """What the stream has of a tag, as {seconds since 1970: value}."""
    series = get(daemon, "tag", stream=stream, name=tag, **params)["tags"][0]
    return {time: value for time, value in zip(series["times"], series["mean"], strict=True) if value != "NaN"}


def tags_of(daemon, stream="mill"):
    return get(daemon, "stream", stream=stream)["tag_names"]


def make_certificate(folder, name="server", host="IP:127.0.0.1"):
    certificate, key = Path(folder, f"{name}.pem"), Path(folder, f"{name}.key")
    options = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-addext", f"subjectAltName={host}"]
    run("openssl", "req", "-x509", "-nodes", "-subj", f"/CN={name}", *options, "-out", certificate, "-keyout", key)
    return certificate, key


class Broker:
    """Mosquitto on loopback. It has a plain port for the test, and with `passwords` one with TLS and a login."""

    def __init__(self, folder, passwords=None):
        self.folder = Path(folder)
        self._ports = [reserve_port(), reserve_port()]
        self.port, secure_port = (holder.getsockname()[1] for holder in self._ports)
        self.url, self.secure_url = f"mqtt://127.0.0.1:{self.port}", f"mqtts://127.0.0.1:{secure_port}"
        lines = ["user root", "per_listener_settings true", "max_queued_messages 0"]
        lines += [f"listener {self.port} 127.0.0.1", "allow_anonymous true", "set_tcp_nodelay true"]
        if passwords:
            self.certificate, key = make_certificate(folder)
            (self.folder / "passwords").write_text("".join(f"{user}:{word}\n" for user, word in passwords.items()))
            run("mosquitto_passwd", "-U", self.folder / "passwords")
            lines += [f"listener {secure_port} 127.0.0.1", f"certfile {self.certificate}", f"keyfile {key}"]
            lines += [f"password_file {self.folder / 'passwords'}"]
        (self.folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
        self.process, self._clients = None, []

    def start(self):
        log = self.folder / "mosquitto.log"
        with log.open("wb") as out:
            self.process = subprocess.Popen(["/usr/sbin/mosquitto", "-c", self.folder / "mosquitto.conf"], stderr=out)
        wait_until(lambda: " running" in log.read_text() or self.process.poll() is not None, "the broker")
        assert self.process.poll() is None, log.read_text()
        return self

    def kill(self):
        while self._clients:
            self._clients.pop().close()
        self.process.kill()
        self.process.wait()

    def client(self, *filters):
        self._clients.append(Client(self.port, filters))
        return self._clients[-1]

    def __enter__(self):
        return self.start()

    def __exit__(self, kind, error, traceback):
        self.kill()
        for holder in self._ports:
            holder.close()


class Client:
    def __init__(self, port, filters):
        self.heard, subscribed = [], []
        self._paho = paho.Client()
        self._paho.on_message = lambda client, data, message: self.heard.append((message.topic, message.payload))
        self._paho.on_subscribe = lambda *details: subscribed.append(details)
        self._paho.connect("127.0.0.1", port)
        self._paho.loop_start()
        for topic in filters:
            self._paho.subscribe(topic, 1)
        wait_until(lambda: len(subscribed) == len(filters), "the subscriptions")

    def publish(self, *messages, retain=False):
        """Pairs of topic and payload, which may be what JSON takes. Returns when the broker has them."""
        for topic, payload in messages:
            text = payload if isinstance(payload, bytes | str) else json.dumps(payload)
            sent = self._paho.publish(topic, text, 1, retain)
        sent.wait_for_publish(PATIENCE)

    def close(self):
        self._paho.disconnect()
        self._paho.loop_stop()


def await_broker(daemon, stream="mill", times=1):
    wait_until(lambda: daemon.log.count(f"{stream}: connected to mqtt") >= times, "the daemon's connection")


def await_rows(daemon, count, stream="mill"):
    wait_until(lambda: daemon.metric("millwatch_rows_received_total", stream=stream) >= count, f"{count} samples")


def flush(millwatch, daemon, stream="mill"):
    with millwatch.Feed(stream, daemon.ingest) as feed:
        feed.flush()


def problems(daemon, reason):
    return daemon.metric("millwatch_feed_problems_total", reason=reason)


def lost(daemon):
    return {
        e["alarm"]["subject"]: e["alarm"]["message"] for e in get(daemon, "alarms")["events"] if e["alarm"]["active"]
    }
