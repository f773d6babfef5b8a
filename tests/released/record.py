#!/usr/bin/python3
"""Records what a release stores, takes and offers, in tests/released/VERSION. See docs/compatibility.md."""

import argparse
import importlib
import lzma
import os
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))

from compat.messages import descriptors_in
from compat.release import FOLDER, Release
from compat.surface_client import describe_client
from compat.surface_commands import describe_commands
from compat.surface_messages import describe_messages
from compat.surface_settings import describe_settings
from recorder.access import record_access
from recorder.conversation import record_conversation
from recorder.files import write_files
from recorder.settings import record_settings
from recorder.stores import record_jetstream, record_state
from rig import CHECKOUT, copy_client_source, pip_install, program, run


def record_files(release: Release, work: Path) -> None:
    write_files(work)
    release.pack("files", *sorted(work.iterdir()))


def record_surface(release: Release, work: Path) -> None:
    descriptors = descriptors_in(program())
    (release.folder / "messages.binpb").write_bytes(descriptors)
    pip_install(copy_client_source(work), work / "site")
    sys.path.insert(0, str(work / "site"))
    surface = {
        "messages": describe_messages(descriptors),
        "commands": describe_commands(),
        "settings": describe_settings(),
        "client": describe_client(importlib.import_module("millwatch")),
    }
    release.write("surface.json", surface)


def expect_no_paths(release: Release, paths: list[Path]) -> None:
    for file in filter(Path.is_file, release.folder.rglob("*")):
        data = lzma.decompress(file.read_bytes()) if file.suffix == ".xz" else file.read_bytes()
        for path in paths:
            assert bytes(path) not in data, f"{file.name} holds the path {path}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the release's millwatch")
    for name in [name for name in os.environ if name.startswith("MILLWATCH_")]:
        del os.environ[name]
    os.environ["MILLWATCH_PROGRAM"] = str(parser.parse_args().program)
    target = FOLDER / run(program(), "--version").split()[-1]
    if target.exists():
        parser.error(f"{target.relative_to(CHECKOUT)} is recorded already; set a new version, and build again")

    with tempfile.TemporaryDirectory() as name:
        work = Path(name).resolve()
        release = Release(work / "record")
        release.folder.mkdir()
        inputs = (record_files, record_surface, record_settings)
        for part in (*inputs, record_state, record_jetstream, record_conversation, record_access):
            (work / part.__name__).mkdir()
            part(release, work / part.__name__)
        expect_no_paths(release, [work, CHECKOUT, Path(program())])
        shutil.copytree(release.folder, target)
    size = sum(file.stat().st_size for file in target.rglob("*") if file.is_file())
    print(f"Recorded {target.relative_to(CHECKOUT)}, {size // 1000} kB")


if __name__ == "__main__":
    main()
