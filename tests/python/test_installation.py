"""The installed C library, and the code in the docs."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def shell(command, folder, **variables):
    done = subprocess.run(
        ["bash", "-ec", command],
        cwd=folder,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def blocks(language):
    """The code blocks of each page that has some."""
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.MULTILINE | re.DOTALL)
    found = {page.name: pattern.findall(page.read_text()) for page in PAGES}
    return [pytest.param(code, id=name) for name, code in found.items() if code]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    shell(f"cmake --install build/release --prefix '{folder}'", ROOT)
    return folder


@pytest.fixture
def found(prefix):
    (library,) = prefix.glob("**/libriffle.so")
    return {
        "PKG_CONFIG_PATH": str(library.parent / "pkgconfig"),
        "LD_LIBRARY_PATH": str(library.parent),
    }


def test_only_the_public_functions_are_exported(prefix, found):
    exported = shell("nm -D --defined-only -j libriffle.so", found["LD_LIBRARY_PATH"]).split()
    headers = "".join(header.read_text() for header in prefix.glob("include/riffle/*.h"))
    declared = re.findall(r"^RIFFLE_API [^(;]*", headers, re.MULTILINE)
    assert set(exported) == set(
        re.findall(r"(riffle_\w+)(?:,|$)", "\n".join(declared), re.MULTILINE)
    )
    static = shell("nm -g --defined-only -j libriffle.a", found["LD_LIBRARY_PATH"]).split()
    assert [name for name in static if not name.startswith("riffle_") and name[-1] != ":"] == []


def test_the_library_needs_only_libc(found):
    needed = re.findall(
        r"NEEDED +(\S+)", shell("objdump -p libriffle.so", found["LD_LIBRARY_PATH"])
    )
    assert [name for name in needed if not re.match(r"libc\.|ld-|libpthread|libdl", name)] == []


@pytest.mark.parametrize("compiler", ["cc -std=c11", "c++ -std=c++11 -x c++"])
def test_pkg_config(found, tmp_path, compiler):
    flags = "-Wall -Wextra -Wpedantic -Werror $(pkg-config --cflags --libs riffle)"
    build = f"{compiler} '{ROOT}/examples/merge.c' {flags}"
    assert shell(f"{build} && ./a.out", tmp_path, **found) == "1 2 3 4 5 9\n"


@pytest.mark.skipif(not shutil.which("nvcc"), reason="this machine has no CUDA compiler")
def test_cuda_programs_can_include_the_headers(found, tmp_path):
    build = f"nvcc -x cu '{ROOT}/examples/merge.c' $(pkg-config --cflags --libs riffle)"
    assert shell(f"{build} && ./a.out", tmp_path, **found) == "1 2 3 4 5 9\n"


@pytest.mark.parametrize(
    "name, printed",
    [
        ("search", "7 5107 10207\n5007 10107 15207\n"),
        ("compaction", "times as fast\n"),
        ("postings", "times as fast\n"),
        ("opencl_queue", "times as fast\n"),
    ],
)
def test_c_examples(found, tmp_path, name, printed):
    """Those that are timed fail if their two results differ."""
    flags = f"-std=c11 -O2 -Wall -Werror -isystem '{ROOT}/third_party/opencl' -l:libOpenCL.so.1"
    build = f"cc '{ROOT}/examples/{name}.c' {flags} $(pkg-config --cflags --libs riffle)"
    assert shell(f"{build} && ./a.out", tmp_path, **found).endswith(printed)


@pytest.mark.parametrize("name", ["trades", "nearest"])
def test_python_examples(tmp_path, name):
    assert "times as fast" in shell(f"'{sys.executable}' '{ROOT}/examples/{name}.py'", tmp_path)


@pytest.mark.parametrize("target", ["riffle::riffle", "riffle::static"])
def test_cmake_package(prefix, tmp_path, target):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(user C)\nfind_package(riffle 0.1 REQUIRED)\n"
        f'add_executable(user "{ROOT}/examples/merge.c")\ntarget_link_libraries(user {target})\n'
    )
    shell(f"cmake -B build -DCMAKE_PREFIX_PATH='{prefix}' && cmake --build build", tmp_path)
    assert shell("build/user", tmp_path) == "1 2 3 4 5 9\n"


@pytest.mark.parametrize("code", blocks("c"))
def test_c_in_the_docs(found, tmp_path, code):
    """Each block is the body of a function, which must not print an error or fail an assert."""
    for block in code:
        includes = "".join(
            f"#include <{name}.h>\n" for name in ("riffle/riffle", "assert", "stdio", "stdlib")
        )
        (tmp_path / "main.c").write_text(f"{includes}int main(void) {{\n{block}}}\n")
        assert (
            shell(
                "cc -Werror main.c $(pkg-config --cflags --libs riffle) && ./a.out 2>&1 >/dev/null",
                tmp_path,
                **found,
            )
            == ""
        )


@pytest.mark.parametrize("code", blocks("pycon"))
def test_python_in_the_docs(tmp_path, code):
    (tmp_path / "page.txt").write_text("\n".join(code))
    assert shell(f"'{sys.executable}' -m doctest page.txt", tmp_path) == ""


@pytest.mark.parametrize("code", blocks("console"))
def test_commands_in_the_docs(tmp_path, code):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    for command, expected in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", "".join(code), re.MULTILINE):
        printed = shell(command, tmp_path, PATH=path)
        assert not expected or printed == expected
