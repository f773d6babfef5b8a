"""The console and the reports, in a real browser."""

import functools
import http.server
import json
import re
import subprocess
import threading

import pytest
from browser import OTHER_SITE, Browser
from plant import STREAM, get, order, raise_fault, readings
from rig import program, run, wait_until

MARKUP = "<img src=x onerror=document.title='run'></script>&amp;"


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("downloads"))
    yield browser
    browser.driver.quit()


@pytest.fixture
def browser(chromium):
    chromium.errors()
    chromium.resize(1280, 900)
    yield chromium
    errors = chromium.errors()
    chromium.driver.get("about:blank")
    assert errors == []


@pytest.fixture
def daemon(start_daemon):
    return start_daemon({"streams": {"mill": STREAM}})


def give_name(browser, name="anna"):
    browser.type("who", name)
    browser.click("dialog button.main")


def test_an_alarm_leads_to_its_cause_and_stays_acknowledged_through_a_crash(millwatch, daemon, browser):
    browser.open(f"http://{daemon.http}/")
    browser.see(".card", "Waiting for data")
    raise_fault(millwatch, daemon)
    browser.click(".alarm a", "FT-201 is")
    browser.see(".summary", "About 2025-03-03 12:00")
    assert "t/h" in browser.see("figcaption", "FT-201")
    browser.see(".legend", "Expected from the other tags")
    browser.plot("FT-201, less its expected value")
    assert browser.driver.title == "(1) millwatch"

    browser.click("button", "Acknowledge")
    give_name(browser)
    browser.see(".summary .state", "Acknowledged (anna)")
    daemon.kill()
    browser.see(".lost", "NO CONNECTION")
    assert "NO CONNECTION" in browser.driver.title
    assert browser.run("return document.querySelector('main').inert")
    daemon.start()
    browser.miss(".lost")
    browser.driver.refresh()
    browser.see(".summary .state", "Acknowledged (anna)")
    browser.plot("FT-201, less its expected value")
    assert browser.run("return performance.getEntriesByType('resource').every(r => r.name.startsWith(origin))")


def test_a_daemon_that_hangs_is_lost_too(daemon, browser):
    browser.open(f"http://{daemon.http}/")
    browser.see(".card", "mill")
    daemon.pause()
    browser.see(".lost", "there may be new alarms")
    daemon.resume()
    browser.miss(".lost")


def test_an_alarm_is_filtered_shelved_and_exported_and_markup_stays_text(millwatch, daemon, browser):
    raise_fault(millwatch, daemon, tag=MARKUP)
    browser.open(f"http://{daemon.http}/#/alarms")
    browser.see(".alarm", MARKUP)
    browser.type("text", "TT-9")
    browser.see(".empty", "No alarm fits")
    browser.click("a", "Show all")
    browser.click("button", "Shelve")
    browser.type("why", f"<b>{MARKUP}")
    give_name(browser, "<i>anna")
    assert f"By <i>anna: <b>{MARKUP}" in browser.see(".alarm", "Shelved until")
    browser.click("button", "Unshelve")
    browser.see(".alarm", "Unacknowledged")

    browser.click("nav a", "History")
    browser.click("button", "Export CSV")
    wait_until((browser.downloads / "alarms.csv").exists, "the download")
    assert (browser.downloads / "alarms.csv").read_text().count(",SHELVE,") == 1
    browser.click(".alarm a", MARKUP)
    browser.plot(MARKUP)
    browser.click("h1 a", "mill")
    browser.see("option", MARKUP)
    browser.plot(MARKUP)
    assert (browser.texts("img, main i"), browser.driver.title) == ([], "(1) millwatch")


def test_a_token_is_asked_for_and_decides_what_is_offered(millwatch, daemon, browser):
    raise_fault(millwatch, daemon)
    for name in ("watch", "operate"):
        (daemon.folder / name).write_text(f"{name}-0123456789abcdef")
    daemon.settings["access"] = {"watch_tokens": "watch", "operate_tokens": ["operate"]}
    daemon.restart()
    browser.open(f"http://{daemon.http}/#/alarms")
    browser.type("token", "wrong\n")
    browser.see(".sign-in", "not accepted")
    browser.type("token", "watch-0123456789abcdef\n")
    browser.see(".alarm", "Unacknowledged")
    assert browser.texts(".alarm button") == []
    browser.click("button", "View only")
    browser.type("token", "operate-0123456789abcdef\n")
    browser.click("button", "Acknowledge")
    give_name(browser)
    browser.see(".alarm", "By anna (token operate)")


def test_another_sites_page_can_neither_read_nor_acknowledge(millwatch, daemon, browser, tmp_path):
    raise_fault(millwatch, daemon)
    (tmp_path / "index.html").write_text("<p>Another site")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    tries = """
        const [api, body] = arguments;
        const text = (request) => request.then((answer) => answer.text(), () => '');
        const post = (mode, type) =>
          fetch(api + 'commands', {method: 'POST', mode, body, headers: {'Content-Type': type}});
        const frame = document.body.appendChild(Object.assign(document.createElement('iframe'), {name: 'f'}));
        const form = Object.assign(document.createElement('form'),
                                   {action: api + 'commands', method: 'POST', enctype: 'text/plain', target: 'f'});
        form.append(Object.assign(document.createElement('input'), {name: body.slice(0, -3), value: '"}}'}));
        const sent = new Promise((done) => frame.onload = () => done(''));
        document.body.appendChild(form).submit();
        return Promise.all([sent, text(fetch(api + 'alarms')), text(fetch(api + 'alarms', {mode: 'no-cors'})),
          text(post('cors', 'application/json')), text(post('no-cors', 'application/json')),
          text(post('no-cors', 'text/plain'))]);"""
    body = json.dumps(order("ACK"))
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        for host in (OTHER_SITE, "127.0.0.1"):
            browser.open(f"http://{host}:{site.server_port}/")
            assert set(browser.run(tries, f"http://{daemon.http}/api/v1/", body)) == {""}
        site.shutdown()

    # The site's own name now leads to the daemon, so the browser takes the API for the site's.
    browser.open(f"http://{OTHER_SITE}:{daemon.http.split(':')[1]}/healthz")
    answers = browser.run(tries, "/api/v1/", body)
    assert all("access.hosts" in answer for answer in answers[1:]), answers
    assert get(daemon, "alarms")["events"][0]["alarm"]["state"] == "UNACKNOWLEDGED"
    browser.errors()


PLOTS = {
    "separator": ["Drift score", "Operating states", "less its expected value"],
    "crystalliser": ["Sizes by number", "D50"],
    "vessel": ["The latest burst", "Largest cluster"],
    "campus": ["Energy"],
}
PARTS = {
    "separator": ".map .way",
    "crystalliser": ".frame .outline",
    "vessel": ".cluster.alarmed",
    "campus": ".ranking a",
}


def test_the_demo_shows_all_four_kinds_live_each_with_its_alarm(browser):
    command = [program(), "demo", "--speed", "1e9", "--stay", "1h", "--frames", "450", "--device", "cpu"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            address = re.search(r"http://\S+", demo.stdout.readline())[0]
            assert any("runs on for 1h" in line for line in demo.stdout)
            for stream, plots in PLOTS.items():
                browser.resize(*((390, 800) if stream in ("vessel", "campus") else (1280, 900)))
                browser.open(address)
                assert "unacknowledged" in browser.see(".card", stream)
                browser.click(".card", stream)
                browser.see(PARTS[stream])
                for title in plots:
                    browser.plot(title)
                assert not browser.is_too_wide()
                browser.click(".alarm a")
                browser.see("h2", "Why")
                browser.see("figure canvas")
            browser.click("a", "Its profile")
            for title in ("hour by hour", "Daily profile", "outdoor temperature"):
                browser.plot(title)
            assert len(browser.texts("tbody a")) == 10

            browser.click("nav a", "Overview")
            cards = [browser.see(".card", stream).partition("Newest")[2] for stream in PLOTS]
            wait_until(lambda: not any(old in "".join(browser.texts(".card")) for old in cards), "newer data")
        finally:
            demo.terminate()
    assert demo.returncode == 0


def test_a_report_is_one_file_with_the_same_views(browser, tmp_path):
    export, report = tmp_path / "<b>export.csv", tmp_path / "report.html"
    readings(MARKUP).to_csv(export, index_label="time")
    settings = [word for key in ("window", "hop", "baseline") for word in ("--set", f"{key}={STREAM[key]}")]
    assert "Wrote the report" in run(program(), "analyze", "sensors", export, *settings, "--report", report)
    browser.open(report.as_uri())
    browser.see("h1", export.name)
    browser.plot("Fault score")
    browser.click(".alarm a", MARKUP)
    browser.see(".summary", "About 2025-03-03 12:00")
    browser.plot(f"{MARKUP}, less its expected value")
    assert browser.texts("button, img") == []
    assert browser.run("return performance.getEntriesByType('resource').length") == 0

    for name, words in [(export, "ends in .html"), (tmp_path / "none" / "r.html", "cannot write")]:
        done = subprocess.run(
            [program(), "analyze", "sensors", export, "--report", name], capture_output=True, text=True
        )
        assert (done.returncode, done.stdout, words in done.stderr) == (2, "", True)


@pytest.mark.parametrize(
    ("part", "kind", "path", "flags", "plots"),
    [
        ("crystalliser", "images", "frames", [], ["Sizes by number"]),
        ("vessel", "acoustic", "records", ["geometry=cylinder", "radius=0.5", "speed=5000"], ["The latest burst"]),
        ("campus", "meters", "campus.csv", [], ["Energy"]),
    ],
)
def test_the_other_kinds_have_reports_too(browser, tmp_path, part, kind, path, flags, plots):
    length = ["--frames", "300"] * (kind == "images")
    run(program(), "demo", "--only", part, *length, "--write", path, cwd=tmp_path)
    flags = flags + ["sensors=records/sensors.csv"] * (kind == "acoustic")
    settings = [word for flag in flags for word in ("--set", flag)]
    run(program(), "analyze", kind, path, *settings, "--report", "report.html", cwd=tmp_path)
    browser.open((tmp_path / "report.html").as_uri())
    browser.see(PARTS[part])
    for title in plots:
        browser.plot(title)
    browser.click(".alarm a")
    browser.see("h2", "Why")
    browser.see("figure canvas")
