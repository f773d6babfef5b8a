"""The surface that Prometheus and Alertmanager see."""

import contextlib
import http.server
import json
import re
import threading
from collections.abc import Iterator
from typing import Any

# Their values are the plant's or the machine's. Those of the others are millwatch's words, which rules select by.
FREE_LABELS = {"stream", "subject", "version", "device", "model", "url", "id", "incident"}


def describe_metrics(text: str) -> dict[str, Any]:
    types = dict(re.findall(r"^# TYPE (\S+) (\w+)$", text, re.MULTILINE))
    series: dict[str, list[dict[str, str]]] = {}
    for name, labels in re.findall(r"^(\w+)(\{.*\})? \S+$", text, re.MULTILINE):
        series.setdefault(name, []).append(dict(re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', labels)))
    return {name: {"type": types.get(name), "labels": _labels(series[name])} for name in sorted(series)}


def describe_alerts(alerts: list[Any]) -> dict[str, Any]:
    """Which alarms get pushed is a matter of timing, so this has only the names."""
    return {part: sorted({name for alert in alerts for name in alert[part]}) for part in ("labels", "annotations")}


def _labels(series: list[dict[str, str]]) -> dict[str, list[str]]:
    return {
        name: [] if name in FREE_LABELS else sorted({labels[name] for labels in series if name in labels})
        for name in sorted(set().union(*series))
    }


@contextlib.contextmanager
def alertmanager() -> Iterator[tuple[str, list[Any]]]:
    """The URL of a stand-in, and the alerts that it has been given so far."""
    alerts: list[Any] = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            alerts.extend(json.loads(self.rfile.read(int(self.headers["Content-Length"])) or "[]"))
            self.send_response(200)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *_: Any) -> None:
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", alerts
        finally:
            server.shutdown()
