"""`cmake --install` and `pip install`, used from outside the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from driver import ROOT, THIS_PYTHON

CMAKE = os.environ.get("CMAKE_UNDER_TEST", "cmake")
PARALLEL = """
import crosswire, torch
model = crosswire.DataParallel(torch.nn.Linear(2, 3).cuda())
assert model(torch.ones(4, 2, device="cuda")).shape == (4, 3)
"""


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr
    return done.stdout


def files_in(folder):
    return {path: path.lstat().st_mtime_ns for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    output_of(CMAKE, "--install", os.environ["BUILD_UNDER_TEST"], "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def test_the_command_runs_a_case_and_writes_nothing_in_its_prefix(prefix, tmp_path):
    before = files_in(prefix)
    files = "--json", "r.json", "--html", "r.html"
    output_of(
        prefix / "bin/crosswire", "run", "guard/current-device", *files, *THIS_PYTHON, cwd=tmp_path
    )
    (result,) = json.loads((tmp_path / "r.json").read_text())["results"]
    assert result["location"].startswith(f"{prefix}/share/crosswire/cases/")
    assert files_in(prefix) == before


@pytest.mark.slow
def test_a_release_that_needs_more_headers_is_built_with_all_of_them(prefix, tmp_path):
    own = shutil.copytree(prefix, tmp_path / "prefix", symlinks=True)
    (own / "share/crosswire/fixtures/few_headers/ATen/ATen.h").write_text("")
    command = own / "bin/crosswire", "run", "guard/current-device", *THIS_PYTHON
    variables = os.environ | {"CROSSWIRE_CACHE_DIR": str(tmp_path / "cache")}
    done = subprocess.run(command, env=variables, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "trying again with all of LibTorch's headers" in done.stderr


def test_a_consumers_tests_pass_fail_and_skip(prefix, tmp_path):
    source = shutil.copytree(ROOT / "ci/tests/consumer", tmp_path / "source")
    options = f"-DCROSSWIRE_PYTHON={sys.executable}", f"-DCMAKE_PREFIX_PATH={prefix}"
    output_of(CMAKE, "-S", source, "-B", tmp_path, *options)
    output_of(CMAKE, "--build", tmp_path)
    ctest = [CMAKE.removesuffix("cmake") + "ctest", "--test-dir", tmp_path, "-L", "multigpu"]
    output = subprocess.run(ctest, capture_output=True, text=True).stdout
    results = dict(re.findall(r"Test +#\d+: ([\w-]+) \.+[ *]+(Not Run|\w+)", output))
    assert {name: result for name, result in results.items() if "crosswire" not in name} == {
        "third-device": "Passed",
        "script": "Passed",
        "past-the-last": "Failed",
        "gap": "Skipped",
        "unusable": "Not Run",
    }, output


def test_a_library_in_a_prefix_inside_the_project_is_found_at_run_time(tmp_path):
    (tmp_path / "deps/lib").mkdir(parents=True)
    compiler = os.environ.get("CXX", "c++"), "-xc++", "-shared", "-Wl,-soname,libdep.so", "-"
    output_of(*compiler, "-odeps/lib/libdep.so", input="int dep() { return 7; }", cwd=tmp_path)
    (tmp_path / "main.cc").write_text("int dep();\nint main() { return dep(); }\n")
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        project(sample CXX)
        include("{ROOT}/harness/build/library_paths.cmake")
        add_executable(main main.cc)
        target_link_libraries(main ${{PROJECT_SOURCE_DIR}}/deps/lib/libdep.so)
        set_target_properties(main PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
        crosswire_keep_library_paths(main)
    """)
    output_of(CMAKE, "-B", "build", f"-DCMAKE_PREFIX_PATH={tmp_path}/deps", cwd=tmp_path)
    output_of(CMAKE, "--build", "build", cwd=tmp_path)
    assert subprocess.run([tmp_path / "build/main"]).returncode == 7


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Of the last commit, from a clone that pip has deleted by the time that it is used."""
    folder = tmp_path_factory.mktemp("wheel")
    output_of(sys.executable, "-m", "pip", "wheel", "-w", folder, f"git+file://{ROOT}")
    (built,) = folder.glob("*.whl")
    return built


@pytest.mark.slow
def test_a_wheel_uses_the_pytorch_of_its_environment(wheel, tmp_path):
    output_of(sys.executable, "-m", "venv", "--system-site-packages", tmp_path / "venv")
    programs = tmp_path / "venv/bin"
    python, command = programs / "python", programs / "crosswire"
    output_of(python, "-m", "pip", "install", wheel)
    assert f" at {python}" in output_of(command, "doctor", cwd=tmp_path)
    output_of(
        command, "run", "guard/device-index", "reference/output-device", "--strict", cwd=tmp_path
    )
    output_of(python, "-c", "import crosswire; crosswire.DataParallel", cwd=tmp_path)
    (tmp_path / "test_it.py").write_text(f"def test_it():\n    exec({PARALLEL!r})\n")
    assert "1 passed" in output_of(python, "-m", "pytest", "--crosswire", cwd=tmp_path)


@pytest.mark.slow
def test_in_an_empty_environment_it_provisions_the_default(wheel, tmp_path):
    output_of(sys.executable, "-m", "venv", tmp_path)
    output_of(tmp_path / "bin/pip", "install", wheel)
    default = (ROOT / "fixtures/releases/default").read_text().strip()
    assert f"(torch {default}" in output_of(
        tmp_path / "bin/crosswire", "run", "guard/device-index", cwd=tmp_path
    )
