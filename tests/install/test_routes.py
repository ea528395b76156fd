"""The routes of installation that build the library anew. Each ends in a merge, far from the
checkout. `make test-install` runs them; they fetch the build tools from the package index."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
USER_PROGRAM = """
import numpy as np, riffle
print(riffle.merge([1, 4, 9], [2, 3, 5]), *riffle.devices())
np.save("a.npy", [1, 4, 9])
"""


def run(folder, *command, **variables):
    done = subprocess.run(
        command, cwd=folder, env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The tracked files as they are now, committed to a repository of their own."""
    folder = tmp_path_factory.mktemp("repository")
    for name in run(ROOT, "git", "ls-files").splitlines():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    run(folder, "git", "init", "-b", "main")
    run(folder, "git", "add", ".")
    run(folder, "git", "-c", "user.name=test", "-c", "user.email=test@test", "commit", "-m", "All")
    return folder


@pytest.fixture(scope="module")
def cached(tmp_path_factory):
    """Lets the Python routes share one compilation, though each unpacks somewhere else."""
    base = tmp_path_factory.getbasetemp()
    return {
        "CMAKE_C_COMPILER_LAUNCHER": "ccache",
        "CCACHE_DIR": str(ROOT / "build" / "ccache"),
        "CCACHE_BASEDIR": str(base),
        "SKBUILD_BUILD_DIR": "build",
        "TMPDIR": str(base),
    }


def built(kind, repository, folder, variables):
    run(repository, sys.executable, "-m", "build", f"--{kind}", "--outdir", folder, **variables)
    (archive,) = folder.glob("riffle_compute-*")
    return archive


def install_and_merge(source, folder, variables):
    run(folder, sys.executable, "-m", "venv", "venv")
    tools = folder / "venv" / "bin"
    run(folder, tools / "pip", "install", source, **variables)
    # The loader takes these before the real ones, and cannot open them.
    for driver in ("libOpenCL.so.1", "libOpenCL.so", "libcuda.so.1"):
        (folder / driver).touch()
    without_drivers = {"LD_LIBRARY_PATH": str(folder)}
    assert run(folder, tools / "python", "-c", USER_PROGRAM, **without_drivers) == (
        "[1 2 3 4 5 9] cpu\n"
    )
    run(folder, tools / "riffle", "merge", "a.npy", "a.npy", "-o", "b.npy", **without_drivers)
    assert run(folder, tools / "riffle", "top-k", "b.npy", "-k", "3") == "4\t9\n5\t9\n2\t4\n"
    return tools / "python"


def test_the_wheel_with_its_extra_and_its_types(repository, cached, tmp_path):
    wheel = built("wheel", repository, tmp_path, cached)
    assert "-cp310-abi3-" in wheel.name
    with zipfile.ZipFile(wheel) as contents:
        assert not [name for name in contents.namelist() if name.endswith((".a", ".h", ".c"))]
    python = install_and_merge(f"{wheel}[dask]", tmp_path, {})
    program = "import riffle.dask; print(riffle.dask.merge([1, 3], [2]).compute())"
    assert run(tmp_path, python, "-c", program) == "[1 2 3]\n"
    program = "import riffle; reveal_type(riffle.get_threads())"
    checker = [sys.executable, "-m", "mypy", "--python-executable", python]
    assert 'int"' in run(tmp_path, *checker, "-c", program)


def test_the_source_distribution(repository, cached, tmp_path):
    install_and_merge(built("sdist", repository, tmp_path, cached), tmp_path, cached)


def test_pip_from_git(repository, cached, tmp_path):
    install_and_merge(f"git+{repository.as_uri()}", tmp_path, cached)


def test_fetch_content_in_a_debug_build_by_clang(repository, tmp_path):
    shutil.copy(ROOT / "examples" / "merge.c", tmp_path)
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(user C)
        include(FetchContent)
        FetchContent_Declare(riffle GIT_REPOSITORY {repository.as_uri()} GIT_TAG main)
        FetchContent_MakeAvailable(riffle)
        add_executable(user merge.c)
        target_link_libraries(user riffle::riffle)
    """)
    options = ["-G", "Ninja", "-DCMAKE_BUILD_TYPE=Debug", "-DRIFFLE_WERROR=ON"]
    run(tmp_path, "cmake", "-B", "build", *options, CC="clang")
    run(tmp_path, "cmake", "--build", "build")
    assert run(tmp_path, "build/user") == "1 2 3 4 5 9\n"
