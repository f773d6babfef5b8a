"""The folder that a release has recorded."""

import json
import lzma
import tarfile
from pathlib import Path
from typing import Any

from rig import CHECKOUT

from compat.messages import Messages

FOLDER = CHECKOUT / "tests/released"


class Release:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def __str__(self) -> str:
        return self.folder.name

    def messages(self) -> Messages:
        return Messages((self.folder / "messages.binpb").read_bytes())

    def read(self, name: str) -> Any:
        data = (self.folder / name).read_bytes()
        return json.loads(lzma.decompress(data) if name.endswith(".xz") else data)

    def write(self, name: str, content: Any) -> None:
        data = (json.dumps(content, indent=1) + "\n").encode()
        (self.folder / name).write_bytes(lzma.compress(data) if name.endswith(".xz") else data)

    def unpack(self, name: str, target: Path) -> None:
        with tarfile.open(self.folder / f"{name}.tar.xz") as archive:
            # Python has had these filters since 3.11.4, and warns from 3.12 on if none is chosen.
            archive.extraction_filter = getattr(tarfile, "data_filter", None)
            archive.extractall(target)

    def pack(self, name: str, *paths: Path) -> None:
        with tarfile.open(self.folder / f"{name}.tar.xz", "w:xz") as archive:
            for path in paths:
                archive.add(path, path.name, filter=_without_owner)


def _without_owner(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid = entry.gid = entry.mtime = 0
    entry.uname = entry.gname = ""
    return entry


RELEASES = [Release(folder) for folder in sorted(FOLDER.glob("[0-9]*"))]
