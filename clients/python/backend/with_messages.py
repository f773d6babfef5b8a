"""Builds with setuptools, after compiling the daemon's .proto files. An sdist carries the result, and needs neither."""

import functools
import importlib.util
import re
import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import build_meta

PROJECT = Path(__file__).resolve().parents[1]
CHECKOUT = PROJECT.parent.parent
IN_SDIST = (PROJECT / "PKG-INFO").exists()
NOT_FOR_CLIENTS = {"alertmanager.proto", "cluster.proto", "stored.proto", "views.proto"}
OLDEST_PROTOBUF = "4.21"


def find_compiler():
    """The command line of a protoc that can write type stubs, if there is one."""
    if shutil.which("protoc") and b"--pyi_out" in subprocess.run(["protoc", "--help"], capture_output=True).stdout:
        return ["protoc"]
    return [sys.executable, "-m", "grpc_tools.protoc"] if importlib.util.find_spec("grpc_tools") else None


def compile_messages(source_root):
    """Writes the package millwatch.v1 under that folder, and returns the least protobuf that runs it."""
    protos = sorted(p for p in CHECKOUT.glob("proto/millwatch/v1/*.proto") if p.name not in NOT_FOR_CLIENTS)
    if not protos:
        sys.exit(f"{CHECKOUT / 'proto'} has no .proto files; build in millwatch's source tree, or from an sdist")
    compiler = find_compiler()
    if compiler is None:
        sys.exit("building needs protoc 3.20 or later; install protobuf-compiler with apt, or grpcio-tools with pip")
    package = Path(source_root, "millwatch", "v1")
    shutil.rmtree(package, ignore_errors=True)
    outputs = [f"--python_out={source_root}", f"--pyi_out={source_root}"]
    subprocess.run([*compiler, f"-I{CHECKOUT / 'proto'}", *outputs, *protos], check=True)
    (package / "__init__.py").write_text('"""The messages of the wire protocol."""\n')
    stated = re.search(r"Protobuf Python Version: ([\d.]+)", (package / "ingest_pb2.py").read_text())
    return stated[1] if stated else OLDEST_PROTOBUF


def after_compiling(hook):
    @functools.wraps(hook)
    def run(*args, **kwargs):
        if not IN_SDIST:
            protobuf = compile_messages(PROJECT / "src")
            needs = ["numpy>=1.24", f"protobuf>={protobuf}", "pyzmq>=24", "tzdata; sys_platform == 'win32'"]
            (PROJECT / "requirements.txt").write_text("\n".join(needs) + "\n")
            shutil.copyfile(CHECKOUT / "LICENSE", PROJECT / "LICENSE")
        return hook(*args, **kwargs)

    return run


def get_requires_for_build_wheel(config_settings=None):
    return [] if IN_SDIST or find_compiler() else ["grpcio-tools>=1.49"]


get_requires_for_build_sdist = get_requires_for_build_editable = get_requires_for_build_wheel
prepare_metadata_for_build_wheel = after_compiling(build_meta.prepare_metadata_for_build_wheel)
build_wheel = after_compiling(build_meta.build_wheel)
build_sdist = after_compiling(build_meta.build_sdist)
build_editable = after_compiling(build_meta.build_editable)

if __name__ == "__main__":
    compile_messages(sys.argv[1])
