"""Runs an OPC UA server of another stack, and the bridge. The client must be installed, as by `millwatch`."""

import json
import os
import select
import shutil
import signal
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from rig import CHECKOUT, PATIENCE, reserve_port, run, wait_until

PEERS = Path(sys.prefix)
# Half of what the bridge has the server queue for a tag.
ROWS_AT_ONCE = 500


def make_certificate(folder, name):
    """Returns its file and that of its key."""
    certificate, key = Path(folder, f"{name}.pem"), Path(folder, f"{name}-key.pem")
    extensions = [
        f"subjectAltName=URI:urn:{name},IP:127.0.0.1",
        "basicConstraints=CA:FALSE",
        "keyUsage=digitalSignature,nonRepudiation,keyEncipherment,dataEncipherment,keyCertSign",
        "extendedKeyUsage=clientAuth,serverAuth",
    ]
    options = [
        "-subj",
        f"/CN={name}",
        "-out",
        certificate,
        "-keyout",
        key,
        *(w for e in extensions for w in ("-addext", e)),
    ]
    run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *options)
    return certificate, key


class Server:
    """It keeps its port and its variables across restarts, but not their values. `with` starts and ends it.

    With `users`, a dict of passwords, it takes only those, encrypted, and with a certificate among `trusted`.
    """

    def __init__(self, folder, users=None, trusted=()):
        assert (PEERS / "node_modules").exists(), "run tests/peers/install BUILD, and use BUILD/peers/bin/python"
        self._folder = Path(folder).resolve()
        pki = self._folder / "pki"
        for part in ("own/private", "trusted/certs"):
            (pki / part).mkdir(parents=True)
        self.certificate, key = make_certificate(self._folder, "server")
        shutil.copy(key, pki / "own/private/private_key.pem")
        for certificate in trusted:
            shutil.copy(certificate, pki / "trusted/certs")
        self._port = reserve_port()
        port = self._port.getsockname()[1]
        self.url = f"opc.tcp://127.0.0.1:{port}"
        self._settings = {"port": port, "pki": pki, "certificate": self.certificate, "key": key, "users": users}
        self._variables = []
        self.process = None

    def start(self, samples=()):
        """The samples are written before any client can connect."""
        settings = json.dumps(self._settings, default=str)
        command = ["node", CHECKOUT / "tests/peers/opcua_server.mjs", PEERS, settings]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self.process = subprocess.Popen(command, cwd=self._folder, **pipes)
        try:
            self._tell("add", self._variables)
            self.write(samples)
            self._tell("listen")
        except BaseException:
            self.kill()
            raise
        return self

    def add(self, *paths, **options):
        """The path "Mill/Flow" is the node ns=1;s=Mill/Flow. The options are `type`, `unit` and `rank`."""
        variables = [{"path": path, **options} for path in paths]
        self._variables += variables
        self._tell("add", variables)

    def write(self, samples):
        """Each is a path, a pandas time or None for now, a value, and the name of a status code if it is not Good."""
        rows = [
            (path, time and time.value // 10**6, value, *(rest or ["Good"])) for path, time, value, *rest in samples
        ]
        self._tell("write", rows)

    def settle(self):
        """Returns when each bridge has all that was written."""
        self._tell("settle")

    def kill(self):
        if process := self.process:
            self.process = None
            process.kill()
            process.communicate()

    def _tell(self, command, argument=None):
        self.process.stdin.write(json.dumps([command, argument]).encode() + b"\n")
        self.process.stdin.flush()
        said = b""
        while b"\ndone\n" not in said:
            ready = select.select([self.process.stdout], [], [], PATIENCE)[0]
            more = os.read(self.process.stdout.fileno(), 65536) if ready else b""
            assert more, f"the server has failed at {command}:\n{said.decode()}"
            said += more

    def __enter__(self):
        return self.start()

    def __exit__(self, kind, error, traceback):
        self.kill()
        self._port.close()


class Bridge:
    """`python -m millwatch.opcua`, which asks for each change. It starts at once, and `with` ends it."""

    def __init__(self, stream, url, daemon, log_file, *options):
        self._log_file = Path(log_file)
        site = Path(find_spec("millwatch").origin).parents[1]
        command = [PEERS / "opcua/bin/python", "-m", "millwatch.opcua", stream, url, "--to", daemon.ingest]
        command += ["--sampling", "0", "--timeout", str(PATIENCE), *options]
        with self._log_file.open("wb") as log:
            env = {**os.environ, "PYTHONPATH": str(site)}
            self.process = subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    @property
    def log(self):
        return self._log_file.read_text(errors="replace")

    def wait_for(self, text, times=1):
        wait_until(lambda: self.log.count(text) >= times or self.process.poll() is not None, repr(text))
        assert self.log.count(text) >= times, f"the bridge has ended without {text!r}"

    def stop(self, status=0):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(PATIENCE) == status

    def __enter__(self):
        return self

    def __exit__(self, kind, error, traceback):
        self.process.kill()
        self.process.wait()
        if error is not None:
            print(f"The bridge's log:\n{self.log}")


def play(server, frame, folder):
    """Writes a frame to the variables FOLDER/COLUMN, with a Bad status for NaN. Returns when the bridge has it."""
    paths = [f"{folder}/{tag}" for tag in frame]
    for start in range(0, len(frame), ROWS_AT_ONCE):
        rows = frame.iloc[start : start + ROWS_AT_ONCE]
        server.write(
            (path, time, value) if np.isfinite(value) else (path, time, 0, "BadSensorFailure")
            for time, row in zip(rows.index, rows.to_numpy(float).tolist(), strict=True)
            for path, value in zip(paths, row, strict=True)
        )
        server.settle()


def replay(frame, stream, daemon, folder):
    """Plays a frame through a server and the bridge. Returns when the daemon has stored it all, but does not flush."""
    with Server(Path(folder, "opcua")) as server:
        server.add(*(f"Plant/{tag}" for tag in frame))
        with Bridge(stream, server.url, daemon, Path(folder, "bridge.log"), "--folder", "ns=1;s=Plant") as bridge:
            bridge.wait_for(f"following {frame.shape[1]} tags")
            server.settle()
            play(server, frame, "Plant")
            bridge.stop()
            assert "dropped" not in bridge.log and "refus" not in bridge.log
