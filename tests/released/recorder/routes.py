"""Asks each HTTP route with each of its parameters. The daemon's refusals say which there are."""

import re
from typing import Any
from urllib.parse import urlencode

from recorder.script import Script

API = "/api/v1/"
EMPTY_OR_ALL = {"seconds": 86400, "skip": 0, "count": 10, "shadow": 0, "priority": "low", "before": 2**63 - 1}


def ask_routes(script: Script) -> None:
    for path in ("/", "/metrics", "/healthz", "/readyz"):
        script.get(path)
    script.get("/ping", status=204)
    script.get(API + "nothing", status=404)

    alarm = script.find_alarm("separator", "FT-201", "FAULT")
    sequence = script.player.alarms()[alarm["id"]]["sequence"]
    subjects = [
        {"stream": "separator", "name": "FT-201", "text": "FT-201", "id": alarm["id"], "sequence": sequence},
        {"stream": "campus", "name": "Library", "text": "Lib"},
        {"stream": "crystalliser"},
        {"stream": "vessel"},
    ]
    for route in _listed(script, "nothing", "there are"):
        if _answer(script, route)["status"] == 405:
            continue
        parameters = _listed(script, f"{route}?nothing=1", "it takes")
        given = [{**EMPTY_OR_ALL, "state": alarm["state"], **subject} for subject in subjects]
        queries = [{name: each[name] for name in parameters} for each in given if set(parameters) <= set(each)]
        paths = dict.fromkeys(f"{route}?{urlencode(query)}".rstrip("?") for query in queries)
        working = [path for path in paths if _answer(script, path)["status"] == 200]
        assert working, f"give the parameters of {route}, {parameters}, values in recorder/routes.py"
        for path in working:
            script.get(API + path, "body" if ".csv" in route else "")


def _answer(script: Script, path: str) -> Any:
    return script.player.answer({"via": "http", "path": API + path})


def _listed(script: Script, path: str, after: str) -> list[str]:
    names = _answer(script, path)["body"]["error"].rpartition(f"{after} ")[2]
    return [] if names == "none" else re.split(", | and ", names)
