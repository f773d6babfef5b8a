"""Writes well-formed inputs for two fuzzers. Usage: message_seeds.py FOLDER, with the contracts on the path."""

import random
import struct
import sys
from pathlib import Path

from millwatch.v1 import commands_pb2, events_pb2, ingest_pb2

SECOND = 10**9


def part(message, frame=b"", flag=0):
    body = message.SerializeToString()
    return struct.pack("<H", len(body) + flag) + body + frame


def dense(start, rows, shift=0):
    body = ingest_pb2.DenseRows(
        rows=rows, columns=3, type=ingest_pb2.FLOAT32, tags=list("abc"), start_ns=start * SECOND, step_ns=SECOND
    )
    values = [random.gauss(shift, 1) for _ in range(3 * rows)]
    return part(ingest_pb2.Header(dense=body, flush=True), struct.pack(f"<{len(values)}f", *values))


def image(left):
    body = ingest_pb2.Images(width=20, height=16, channels=1, type=ingest_pb2.UINT8, names=["a"])
    pixels = [90 + random.randrange(3) + 99 * (left <= i % 20 < left + 4 and 6 <= i // 20 < 10) for i in range(320)]
    return part(ingest_pb2.Header(images=body), bytes(pixels))


def waves(millisecond, channels, length=120):
    body = ingest_pb2.Waveforms(channels=len(channels), samples=length, type=ingest_pb2.INT16, sample_rate=1e6)
    body.times_ns.append(millisecond * 10**6)
    body.channel_numbers.extend(channels)
    values = [round(random.gauss(0, 3 + 40 * (i % 60) * (60 <= i < 80))) for _ in channels for i in range(length)]
    return part(ingest_pb2.Header(waveforms=body), struct.pack(f"<{len(values)}h", *values))


def meters(hour, minutes, rows, measure):
    step = minutes * 60 * SECOND
    body = ingest_pb2.DenseRows(
        rows=rows, columns=3, type=ingest_pb2.FLOAT32, tags=list("abc"), start_ns=hour * 3600 * SECOND, step_ns=step
    )
    metering = ingest_pb2.Metering(measures=[measure], stamps="END", intervals_ns=[step], zero_is_missing=True)
    values = [i * 2 % 100 for i in range(3 * rows)]
    return part(ingest_pb2.Header(dense=body, metering=metering, flush=True), struct.pack(f"<{len(values)}f", *values))


def command(verb, target=""):
    action = events_pb2.Action(verb=verb, who="w", why="y", target=target)
    return part(commands_pb2.Command(action=action), flag=0x8000)


samples = ingest_pb2.SparseSamples(
    type=ingest_pb2.FLOAT64, tags=["a", "d"], units=["m", "s"], tag=[0, 1], times_ns=[131 * SECOND] * 2, quality=[0, 2]
)
seeds = {
    "images": b"".join(image(3 + i * 5 % 11) for i in range(8)) + command("RELEARN") + image(4) + command("ROLLBACK"),
    "bursts": b"".join(waves(4 * i, [1, 2]) for i in range(7)),
    "hits": b"".join(waves(300 * (i // 2), [1 + i % 2]) for i in range(12)),
    "recording": waves(0, [1, 2], 500) + waves(1, [2], 600),
    "meters": meters(0, 60, 30, "ENERGY") + meters(9, 15, 9, "POWER") + meters(400, 90, 9, "ENERGY"),
    "registers": meters(0, 30, 40, "REGISTER") + meters(3, 7, 9, "REGISTER") + meters(9000, 60, 3, "REGISTER"),
    "dense": dense(130, 20),
    "sparse": part(ingest_pb2.Header(sparse=samples), struct.pack("<2d", 1, 2)),
    "accept": dense(130, 50, 20) + command("ACK", "mill/new-state") + command("ACCEPT", "x") + dense(180, 20),
    "rezero": command("REZERO", "a") + dense(130, 40) + command("ROLLBACK") + command("RELEARN"),
}
for name, content in seeds.items():
    (Path(sys.argv[1]) / name).write_bytes(content)
