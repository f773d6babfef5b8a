"""The surface of the Python client, and of the OPC UA bridge that comes with it."""

import dataclasses
import importlib
import importlib.metadata
import inspect
import os
import pkgutil
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from rig import run

from compat.messages import PRIVATE

PROTOCOLS = ("__enter__", "__exit__", "__iter__", "__next__")


def describe_client(millwatch: ModuleType) -> dict[str, Any]:
    site = str(Path(millwatch.__file__).parents[1])
    (package,) = importlib.metadata.distributions(name="millwatch", path=[site])
    usage = run(sys.executable, "-m", "millwatch.opcua", "--help", env={**os.environ, "PYTHONPATH": site})
    modules = [module.name for module in pkgutil.iter_modules(importlib.import_module("millwatch.v1").__path__)]
    return {
        "names": {name: _describe(getattr(millwatch, name)) for name in millwatch.__all__},
        "modules": [name for name in modules if name.replace("_pb2", ".proto") not in PRIVATE],
        "programs": sorted(point.name for point in package.entry_points),
        "extras": sorted(package.metadata.get_all("Provides-Extra")),
        "bridge_flags": re.findall(r"^  (--[\w-]+)", usage, re.MULTILINE),
    }


def _describe(thing: Any) -> dict[str, Any]:
    if inspect.isfunction(thing):
        return _signature(thing)
    if hasattr(thing, "DESCRIPTOR"):
        return {"message": thing.DESCRIPTOR.full_name}
    if not inspect.isclass(thing):
        return {"called": False}
    own = [base for base in reversed(thing.__mro__) if base.__module__.startswith("millwatch")]
    members = {name: member for base in own for name, member in vars(base).items()}
    if dataclasses.is_dataclass(thing):
        members |= {field.name: field for field in dataclasses.fields(thing)}
    # Only a Console makes these.
    special = PROTOCOLS if thing.__name__ == "Events" else (*PROTOCOLS, "__init__")
    return {
        "bases": [base.__name__ for base in thing.__mro__[1:] if not base.__name__.startswith("_")],
        "members": {
            name: {} if name in PROTOCOLS else _describe(member)
            for name, member in members.items()
            if not name.startswith("_") or name in special
        },
    }


def _signature(function: Any) -> dict[str, Any]:
    parameters, required = {}, []
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            parameters["*" if each.kind == each.VAR_POSITIONAL else "**"] = {}
            continue
        described = parameters[each.name] = {}
        if each.kind != each.KEYWORD_ONLY:
            described["place"] = place
        if each.kind != each.POSITIONAL_ONLY:
            described["by_name"] = True
        if each.default is each.empty:
            required.append(each.name)
        else:
            described["default"] = re.sub(r" at 0x\w+", "", repr(each.default))
    return {"parameters": parameters, "required": required}
