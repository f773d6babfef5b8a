"""The surface of the program's commands, from their help."""

import re
from typing import Any

from rig import program, run


def describe_commands(*command: str) -> dict[str, Any]:
    text = run(program(), *command, "--help")
    # An entry's description follows two blanks, or has a line of its own.
    parts = {
        title: re.findall(r"^  (\S+(?: \S+)*)", body, re.MULTILINE)
        for title, body in re.findall(r"^(\w+):\n((?:  .*\n)+)", text, re.MULTILINE)
    }
    flags, positionals = parts["Options"], parts.get("Positionals", [])
    required = [flag.split()[0] for flag in flags if "REQUIRED" in flag]
    required += [f"argument {place}" for place, entry in enumerate(positionals, 1) if "REQUIRED" in entry]
    found = {
        " ".join(["millwatch", *command]): {
            "flags": {name: _flag(name, flag) for flag in flags for name in flag.split()[0].split(",")},
            "arguments": {"most": len(positionals)},
            "required": required,
            "variables": sorted(set(re.findall(r"MILLWATCH_\w+", text))),
        }
    }
    for entry in parts.get("Subcommands", []):
        found |= describe_commands(*command, entry.split()[0])
    return found


def _flag(name: str, entry: str) -> dict[str, Any]:
    takes = re.split(r" (?:Needs|Excludes):| REQUIRED", entry)[0].partition(" ")[2]
    flag: dict[str, Any] = {"takes_value": bool(takes)}
    if choices := re.search(r"\{(.*)\}", takes):
        flag["choices"] = choices[1].split(",")
    if bounds := re.search(r"in \[(\S+) - (\S+)\]", takes):
        flag |= {"least": float(bounds[1]), "most": float(bounds[2])}
    # That of --as is the user's name.
    if (default := re.search(r"=(\S+)$", takes)) and name != "--as" and not takes.startswith("KEY="):
        flag["default"] = default[1]
    return flag
