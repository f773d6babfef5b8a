"""What `cmake --install` gives, and the files that go into the packages. tests/clean-root tries the .deb itself."""

import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml
from rig import CHECKOUT, PATIENCE, program, run


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    # Naming the component keeps the install_manifest.txt of a real installation.
    run("cmake", "--install", Path(program()).parent, "--prefix", prefix, "--component", "Unspecified")
    return prefix


def commands(*words):
    listed = run(program(), *words, "--help").partition("Subcommands:")[2]
    return re.findall(r"^  (\S+)", listed, re.MULTILINE)


def search_path(file):
    return re.search(r"runpath: \[(.*)\]", run("readelf", "-d", file, env={**os.environ, "LC_ALL": "C"}))[1].split(":")


def test_the_man_page_has_the_commands_of_help_and_no_others():
    page = (CHECKOUT / "deploy/debian/millwatch.1").read_text()
    section = page.partition(".SH COMMANDS")[2].partition(".SH ")[0].replace("\\-", "-")
    described = {}
    for name, rest in re.findall(r"^\.TP\n\.B[IR]? (\S+)(.*)", section, re.MULTILINE):
        described.setdefault(name, set()).update(re.findall(r"(?<= )[a-z][a-z-]+", rest))
    # `analyze` takes the kind of data as an argument.
    assert described.pop("analyze") == set(re.findall(r"\b(sensors|images|acoustic|meters)\b", page))
    assert described == {name: set(commands(name)) for name in commands() if name != "analyze"}


@pytest.mark.parametrize("file", ["config/millwatch.yaml", "deploy/docker/settings/millwatch.yaml"])
def test_the_example_settings_are_valid_and_keep_their_state(file):
    assert "separator" in run(program(), "check", CHECKOUT / file)
    assert yaml.safe_load((CHECKOUT / file).read_text())["state_dir"] == "/var/lib/millwatch"


def test_the_unit_starts_the_installed_program(prefix):
    unit = (prefix / "lib/systemd/system/millwatch.service").read_text()
    installed = re.search(r"^ExecStart=(\S+) run ", unit, re.MULTILINE)[1]
    assert installed == str(prefix / "bin/millwatch")
    assert run(installed, "--version") == run(program(), "--version")


def test_the_program_needs_no_cuda_and_takes_no_library_from_the_working_folder(prefix):
    assert not re.search(r"libcu(da|blas|fft)", run("readelf", "-d", prefix / "bin/millwatch"))
    for file in (program(), prefix / "bin/millwatch"):
        assert all(folder.startswith("$ORIGIN") for folder in search_path(file))


def test_the_installed_program_finds_the_gpu_module(prefix, tmp_path):
    if not Path(program()).with_name("libmillwatch-cuda.so").exists():
        pytest.skip("built without CUDA")
    module = prefix / "lib/millwatch/libmillwatch-cuda.so"
    assert "/usr/local/cuda/lib64" in search_path(module)
    assert all(folder.startswith("/usr/local/cuda") for folder in search_path(module))

    # Any library will do as the driver, for the program to go on to the module.
    (tmp_path / "libcuda.so.1").symlink_to(re.search(r"libz\.so\.1 => (\S+)", run("ldd", program()))[1])
    done = subprocess.run(
        [prefix / "bin/millwatch", "demo", "--device", "gpu"],
        env={**os.environ, "LD_LIBRARY_PATH": str(tmp_path), "LD_DEBUG": "files"},
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert "needed by " + str(prefix / "bin/../lib/millwatch/libmillwatch-cuda.so") in done.stderr
    assert done.returncode == 1


def test_compose_mounts_files_that_exist_and_listens_on_loopback():
    folder = CHECKOUT / "deploy/docker"
    services = yaml.safe_load((folder / "compose.yaml").read_text())["services"]
    assert set(services) == {"millwatch", "prometheus", "alertmanager", "grafana"}
    for service in services.values():
        mounted = [volume.split(":")[0] for volume in service["volumes"] if volume.startswith(".")]
        assert mounted and all((folder / source).is_dir() for source in mounted)
    for name in ("prometheus", "alertmanager"):
        assert any(flag.startswith("--web.listen-address=127.0.0.1:") for flag in services[name]["command"])
    assert services["grafana"]["environment"]["GF_SERVER_HTTP_ADDR"] == "127.0.0.1"
