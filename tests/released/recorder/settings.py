"""Writes settings files that between them set every setting that the release lists."""

import re
from pathlib import Path
from typing import Any

import yaml
from compat.release import Release
from compat.surface_settings import Setting, list_settings
from rig import program, run

EXAMPLES = Path(__file__).with_name("settings.yaml")
DAEMON = ("The daemon", "A cluster")
# A section that names no kind goes to the stream of sensors, but for these.
KIND_OF = {"Reading meters' tables": "meters", "Reading recordings": "acoustic"}


def record_settings(release: Release, work: Path) -> None:
    examples = yaml.safe_load(EXAMPLES.read_text())
    values: dict[str, dict[str, Any]] = {}
    for setting in list_settings():
        part = "daemon" if setting.section in DAEMON else setting.kind or KIND_OF.get(setting.section, "sensors")
        if setting.key not in ("streams", "kind"):
            values.setdefault(part, {})[setting.key] = _value(setting, examples.get(part, {}))
    daemon = values.pop("daemon")
    streams = {kind: {"kind": kind, **settings} for kind, settings in values.items()}

    # The two ways to say where a fault begins exclude each other.
    single = {**_without(daemon, "cluster."), "streams": {**streams}}
    single["streams"]["sensors"] = _without(streams["sensors"], "select.label")
    cluster = {**daemon, "streams": {"sensors": _without(streams["sensors"], "select.onset")}}

    release.unpack("files", work)
    (release.folder / "settings").mkdir()
    for name, settings in (("single.yaml", single), ("cluster.yaml", _nested(cluster))):
        for folder in (work, release.folder / "settings"):
            (folder / name).write_text(yaml.safe_dump(settings, sort_keys=False, allow_unicode=True))
        run(program(), "check", name, cwd=work)


def _value(setting: Setting, examples: dict[str, Any]) -> Any:
    if setting.key in examples:
        return examples[setting.key]
    if setting.default_value is not None:
        return setting.default_value if setting.takes == "text" else yaml.safe_load(setting.default_value)
    if example := re.search(r"such as `(.*?)`|as in (\{.*?\}|\[.*?\])", setting.takes):
        return yaml.safe_load(example[1] or example[2])
    assert setting.bounds, f"give {setting.key} a value in {EXAMPLES.name}"
    return yaml.safe_load(setting.bounds["least"])


def _without(settings: dict[str, Any], start: str) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if not key.startswith(start)}


def _nested(settings: dict[str, Any]) -> dict[str, Any]:
    """The other way to write dotted keys."""
    nested: dict[str, Any] = {}
    for key, value in settings.items():
        group, dot, name = key.partition(".")
        if dot:
            nested.setdefault(group, {})[name] = value
        else:
            nested[key] = _nested(value) if isinstance(value, dict) else value
    return nested
