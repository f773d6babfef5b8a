"""Runs the real daemon for tests, and installs the client as a user would."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import yaml

CHECKOUT = Path(__file__).resolve().parents[2]
# Only a test that fails waits this long.
PATIENCE = 60
HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def program():
    if "MILLWATCH_PROGRAM" not in os.environ:
        raise RuntimeError("set MILLWATCH_PROGRAM to the path of the millwatch program")
    return str(Path(os.environ["MILLWATCH_PROGRAM"]).resolve())


def run(*command, **options):
    """Returns its standard output, and fails with all that it printed."""
    words = [str(word) for word in command]
    # Under the sanitizers, sizing a few hundred frames takes minutes.
    done = subprocess.run(words, capture_output=True, text=True, timeout=10 * PATIENCE, **options)
    assert done.returncode == 0, f"{command} ended with {done.returncode}:\n{done.stdout}{done.stderr}"
    return done.stdout


def wait_until(condition, what="the condition"):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return value


def copy_client_source(folder):
    """pip builds in place, which would litter the checkout and let two test runs collide."""
    leftovers = shutil.ignore_patterns("build", "dist", "v1", "*.egg-info", "__pycache__")
    shutil.copytree(CHECKOUT / "clients/python", folder / "clients/python", ignore=leftovers)
    shutil.copytree(CHECKOUT / "proto", folder / "proto")
    shutil.copy(CHECKOUT / "LICENSE", folder)
    return folder / "clients/python"


def pip_install(source, target, **options):
    offline = ["--no-build-isolation", "--no-index", "--no-deps", "--no-cache-dir", "--disable-pip-version-check"]
    run(sys.executable, "-m", "pip", "install", *offline, "--target", target, source, **options)


def reserve_port():
    """A bound socket that never listens. The daemon can bind beside it, but the system gives its port to no other."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder


class Daemon:
    """`millwatch run` on loopback ports that stay the same across restarts. `with` starts and ends it.

    `settings` is a dict or YAML text, and is written anew at each start. It gets `listen`, and unless it has them,
    `device: cpu` and a `state_dir` in the folder. `ingest`, `events` and `control` are ZeroMQ endpoints, and `http` is
    HOST:PORT.
    """

    def __init__(self, settings, folder):
        self.folder = Path(folder).resolve()
        self.folder.mkdir(parents=True, exist_ok=True)
        self._ports = [reserve_port() for _ in range(4)]
        *sockets, self.http = (f"127.0.0.1:{holder.getsockname()[1]}" for holder in self._ports)
        self.ingest, self.events, self.control = (f"tcp://{address}" for address in sockets)
        given = yaml.safe_load(settings) if isinstance(settings, str) else settings
        listen = {"ingest": self.ingest, "events": self.events, "control": self.control, "http": self.http}
        self.settings = {"device": "cpu", "state_dir": "state", **given, "listen": listen}
        self.settings_file = self.folder / "millwatch.yaml"
        self.process = None
        self._log_file = self.folder / "daemon.log"
        self._log_file.touch()

    @property
    def log(self):
        """Of all its runs."""
        return self._log_file.read_text(errors="replace")

    def write_settings(self):
        self.settings_file.write_text(yaml.safe_dump(self.settings, sort_keys=False))

    def start(self):
        """Returns when it is ready."""
        assert self.process is None, "it is running already"
        self.write_settings()
        before = len(self.log)
        with self._log_file.open("ab") as log:
            command = [program(), "run", self.settings_file]
            self.process = subprocess.Popen(command, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            wait_until(lambda: " ready\n" in self.log[before:] or self.process.poll() is not None, "the daemon")
            assert self.process.poll() is None, f"the daemon ended with {self.process.returncode}"
        except BaseException as error:
            self.kill()
            error.add_note(self.log)
            raise
        return self

    def stop(self):
        """With SIGTERM, after which it must end well."""
        code = self._end(signal.SIGTERM)
        assert code == 0, f"the daemon ended with {code}:\n{self.log}"

    def kill(self):
        self._end(signal.SIGKILL)

    def pause(self):
        """Returns once it stands still, with its connections open."""
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)

    def restart(self, kill=False):
        self.kill() if kill else self.stop()
        return self.start()

    def close(self):
        self.kill()
        for holder in self._ports:
            holder.close()

    def command(self, *words):
        """The output of a command of the program, such as `alarms list`, on this daemon."""
        return run(program(), *words, cwd=self.folder, env={**os.environ, "MILLWATCH_CONTROL": self.control})

    def json_lines(self, *words):
        return [json.loads(line) for line in self.command(*words, "--json").splitlines()]

    def get(self, path):
        with HTTP.open(f"http://{self.http}{path}", timeout=PATIENCE) as answer:
            return answer.read().decode()

    def metric(self, name, **labels):
        """The sum of the series with that name and at least those labels."""
        series = (line.rsplit(" ", 1) for line in self.get("/metrics").splitlines() if not line.startswith("#"))
        wanted = [f'{label}="{value}"' for label, value in labels.items()]
        return sum(float(value) for key, value in series if key.split("{")[0] == name and all(w in key for w in wanted))

    def _end(self, how):
        process, self.process = self.process, None
        if process is None:
            return 0
        process.send_signal(how)
        try:
            return process.wait(PATIENCE)
        finally:
            process.kill()
            process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, kind, error, traceback):
        self.close()
        if error is not None:
            print(f"The daemon's log:\n{self.log}")
