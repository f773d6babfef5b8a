"""The files of deploy/prometheus and deploy/grafana, with a real daemon, Prometheus and Alertmanager."""

import contextlib
import json
import re
import resource
import signal
import subprocess
import urllib.error
import urllib.parse

import pytest
import yaml
from rig import CHECKOUT, HTTP, PATIENCE, Daemon, program, reserve_port, run, wait_until

SHIPPED = CHECKOUT / "deploy/prometheus"
RULES = yaml.safe_load((SHIPPED / "millwatch.rules.yml").read_text())["groups"][0]["rules"]
DASHBOARD = json.loads((CHECKOUT / "deploy/grafana/dashboards/millwatch.json").read_text())
PANELS = [panel for panel in DASHBOARD["panels"] if panel["type"] != "row"]
SELECTOR = re.compile(r"\b(?:millwatch_\w+|up|ALERTS)\b(?:\{[^}]*\})?")
GREY = "#8e8e8e"


class Server:
    """Prometheus or Alertmanager, on a port of its own."""

    def __init__(self, stack, log, *command):
        port = stack.enter_context(reserve_port()).getsockname()[1]
        self.address = f"127.0.0.1:{port}"
        self._command = [*command, f"--web.listen-address={self.address}"]
        self._stack = stack
        self._log = log

    def start(self):
        with self._log.open("w") as log:
            self._process = self._stack.enter_context(subprocess.Popen(self._command, stdout=log, stderr=log))
        self._stack.callback(self._process.kill)
        wait_until(self._is_ready, self._command[0])

    def _is_ready(self):
        assert self._process.poll() is None, self._log.read_text()
        with contextlib.suppress(OSError):
            return HTTP.open(f"http://{self.address}/-/ready", timeout=PATIENCE).read()

    def get(self, path, parameters=()):
        url = f"http://{self.address}{path}?{urllib.parse.urlencode(parameters)}"
        try:
            return json.load(HTTP.open(url, timeout=PATIENCE))
        except urllib.error.HTTPError as error:
            pytest.fail(f"{parameters}: {error.read().decode()}")


class Site:
    """The shipped set-up, but for its addresses and its pace. Rules fire at once, so a quiet one is really quiet."""

    def __init__(self, stack, folder):
        self.folder = folder
        self.alertmanager = Server(
            stack,
            folder / "alertmanager.log",
            "prometheus-alertmanager",
            f"--config.file={SHIPPED / 'alertmanager.yml'}",
            f"--storage.path={folder / 'alerts'}",
            "--cluster.listen-address=",
        )
        self.prometheus = Server(
            stack,
            folder / "prometheus.log",
            "prometheus",
            f"--config.file={folder / 'prometheus.yml'}",
            f"--storage.tsdb.path={folder / 'series'}",
            "--rules.alert.resend-delay=1s",
        )
        stream = {"kind": "sensors", "baseline": "14d", "silent_after": "0s"}
        settings = {"alertmanager": f"http://{self.alertmanager.address}", "streams": {"mill": stream, "kiln": stream}}
        self.daemon = Daemon(json.dumps(settings), folder / "daemon")

        config = (SHIPPED / "prometheus.yml").read_text()
        config = config.replace("127.0.0.1:9570", self.daemon.http).replace("127.0.0.1:9093", self.alertmanager.address)
        config = yaml.safe_load(config)
        config["global"] |= {"scrape_interval": "1s", "evaluation_interval": "250ms"}
        (folder / "prometheus.yml").write_text(json.dumps(config))
        rules = [rule | {"for": "0s"} for rule in RULES]
        (folder / "millwatch.rules.yml").write_text(json.dumps({"groups": [{"name": "millwatch", "rules": rules}]}))

        self.alertmanager.start()
        stack.enter_context(self.daemon)
        self.prometheus.start()

    def send(self, stream, *flags):
        """Whether any of the export was taken."""
        command = [program(), "send", stream, self.folder / "export.csv", "--to", self.daemon.ingest, *flags]
        return subprocess.run(command, capture_output=True, timeout=PATIENCE).returncode == 0

    def query(self, expression):
        return self.prometheus.get("/api/v1/query", {"query": expression})["data"]["result"]

    def expect(self, expression):
        """Waits, since on a busy machine a scrape may fail, and leave no series until the next."""
        return wait_until(lambda: self.query(expression), expression)

    def expect_series(self, expression):
        self.query(expression)
        selectors = SELECTOR.findall(expression)
        assert selectors, expression
        for selector in selectors:
            self.expect(selector.replace('device="gpu"', 'device="cpu"'))

    def expect_quiet_rules(self):
        def group():
            return self.prometheus.get("/api/v1/rules")["data"]["groups"][0]

        # The second round is the first that surely began after this call.
        for _ in range(2):
            last = group()["lastEvaluation"]
            wait_until(lambda last=last: group()["lastEvaluation"] != last, "a round of the rules")
        quiet = {("ok", "inactive")}
        wait_until(lambda: {(rule["health"], rule["state"]) for rule in group()["rules"]} == quiet, "quiet rules")

    def alerts(self):
        return {alert["labels"]["alertname"]: alert for alert in self.alertmanager.get("/api/v2/alerts")}

    def variables(self):
        """As Grafana resolves them, with All chosen."""
        values = {"__rate_interval": "5m"}
        for variable in DASHBOARD["templating"]["list"]:
            if variable["type"] != "query":
                continue
            selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            found = self.prometheus.get(f"/api/v1/label/{label}/values", {"match[]": fill(selector, values)})["data"]
            assert found, variable["query"]
            values[variable["name"]] = f"({'|'.join(found)})" if variable.get("multi") else found[0]
        return values


def fill(expression, values):
    return re.sub(r"\$(\w+)", lambda match: values[match[1]], expression)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Both streams have drifted, one's alarms are shelved, and the daemon itself has had no trouble."""
    with contextlib.ExitStack() as stack:
        site = Site(stack, tmp_path_factory.mktemp("site"))
        run(program(), "demo", "--write", site.folder / "export.csv")
        assert site.send("mill") and site.send("kiln")
        for event in site.daemon.json_lines("alarms", "list", "--stream", "kiln"):
            site.daemon.command("alarms", "shelve", event["alarm"]["id"], "--for", "1h", "--why", "known")
        site.expect('millwatch_alarms{state="SHELVED"} > 0')
        yield site


def test_promtool_accepts_the_files_and_passes_the_rules():
    assert "SUCCESS" in run("promtool", "check", "config", SHIPPED / "prometheus.yml")
    assert "SUCCESS" in run("promtool", "test", "rules", SHIPPED / "millwatch.rules.test.yml")


@pytest.mark.parametrize("name", [rule["alert"] for rule in RULES])
def test_each_rule_has_a_case_and_a_line_in_the_manual(name):
    assert f'alertname="{name}"' in (SHIPPED / "millwatch.rules.test.yml").read_text()
    assert f"`{name}`" in (CHECKOUT / "docs/metrics.md").read_text()


def test_the_rules_name_series_that_exist(site):
    for rule in RULES:
        site.expect_series(rule["expr"])


def test_the_values_of_labels_exist(site):
    """A regular expression still matches something when one of its choices is misspelt."""
    expressions = [rule["expr"] for rule in RULES] + [target["expr"] for p in PANELS for target in p["targets"]]
    choices = set(re.findall(r'(\w+)[=!]~"([\w|]+)"', " ".join(expressions)))
    assert choices
    for label, values in choices:
        assert set(values.split("|")) <= set(site.prometheus.get(f"/api/v1/label/{label}/values")["data"])


def test_a_plant_alarm_reaches_alertmanager_and_no_rule_doubles_it(site):
    assert wait_until(lambda: site.alerts().get("GRADUAL_DRIFT"))["labels"]["stream"] == "mill"
    site.expect_quiet_rules()


def test_a_full_disk_pages_once(site):
    pid = site.daemon.process.pid
    limits = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (1, limits[1]))
    try:
        assert not site.send("mill", "--patience", "1s")
        site.expect("millwatch_stream_up == 0")
        assert wait_until(lambda: site.alerts().get("STORAGE_FAILED"))["receivers"] == [{"name": "pager"}]
        site.expect_quiet_rules()
    finally:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)
    wait_until(lambda: site.daemon.metric("millwatch_stream_up") == 2, "the stream to go on")


@contextlib.contextmanager
def refused_reload(site):
    site.daemon.settings_file.write_text("streams: [")
    site.daemon.process.send_signal(signal.SIGHUP)
    try:
        yield wait_until(lambda: site.alerts().get("MillwatchReloadRefused"), "the alert")
    finally:
        site.daemon.write_settings()
        site.daemon.command("reload")


def test_every_query_of_the_dashboard_has_an_answer(site):
    assert not site.send("mill"), "the same rows again are late"
    site.expect("rate(millwatch_rows_dropped_total[5m]) > 0")
    with refused_reload(site) as alert:
        assert alert["receivers"] == [{"name": "mail"}]
        assert site.daemon.http in alert["annotations"]["summary"]
        values = site.variables()
        for panel in PANELS:
            for target in panel["targets"]:
                expression = fill(target["expr"], values)
                site.expect_series(expression)
                # No message has been refused or lost here, and the filter rightly hides those rates.
                answer = site.expect(expression.removesuffix(" > 0") if "_messages_" in expression else expression)
                labels = {label for series in answer for label in series["metric"]}
                assert set(re.findall(r"{{(\w+)}}", target.get("legendFormat", ""))) <= labels, expression


def test_the_dashboard_has_colour_only_beside_words():
    for panel in PANELS:
        defaults = panel["fieldConfig"]["defaults"]
        for mapping in defaults.get("mappings", []):
            options = mapping["options"]
            for result in [options["result"]] if "result" in options else options.values():
                assert result["text"].isupper() or result["color"] == GREY, panel["title"]
        if "thresholds" in defaults:
            assert defaults["thresholds"]["steps"][0]["color"] == GREY and defaults["unit"].startswith("suffix:")
        elif panel["type"] != "table":  # which has rows only for alarms
            assert defaults["color"]["fixedColor"] == GREY, panel["title"]


def test_a_dead_daemon_pages(site):
    site.daemon.kill()
    try:
        assert wait_until(lambda: site.alerts().get("MillwatchDown"))["receivers"] == [{"name": "pager"}]
    finally:
        site.daemon.start()
