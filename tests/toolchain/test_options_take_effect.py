"""A run judges the sources as they are now, with every option that it was given."""

import os

import pytest

from ascsim import InvalidInput
from ascsim.toolchain import cmake_variables, compiler, home, macros

HEAD = "cmake_minimum_required(VERSION 3.16)\nfind_package(ASC REQUIRED)\nproject(demo LANGUAGES ASC CXX)\n"
PRINT = '#include <cstdio>\n#include "value.h"\nint plain();\nint main() { printf("%d %d", VALUE, plain()); }\n'


def write_project(workspace, lines, plain="int plain() { return 0; }"):
    workspace.write("p/CMakeLists.txt", f"{HEAD}add_executable(demo demo.asc plain.cpp)\n{lines}\n")
    workspace.write("p/demo.asc", PRINT)
    workspace.write("p/plain.cpp", plain)


def test_a_project_is_built_as_a_fresh_checkout_would_be(workspace):
    lines = 'set(START %d CACHE STRING "")\ntarget_compile_definitions(demo PRIVATE START=${START})'
    for number in (1, 2):
        write_project(workspace, lines % number, f"int plain() {{ return 10 * START + {number}; }}")
        workspace.write("p/value.h", f"#define VALUE {number}")
        for file in (workspace.path / "p").iterdir():
            os.utime(file, (1000, 1000))
        assert workspace.run("p").out == f"{number} {11 * number}"


def test_defines_reach_a_projects_sources_whatever_its_files_say(workspace):
    lines = """# VALUE is mentioned here.
        message(STATUS "and here: VALUE ${VALUE}")
        set(CMAKE_CXX_FLAGS -O1)
        set(CMAKE_ASC_FLAGS -O1)
        target_compile_definitions(demo PRIVATE VALUE=1)
        include(../outside.cmake)
        configure_file(config.h.txt config.h)
        target_include_directories(demo PRIVATE ${CMAKE_BINARY_DIR})"""
    write_project(workspace, lines, '#include "config.h"\nint plain() { return VALUE + HUNDREDS + TENS; }')
    workspace.write("outside.cmake", "target_compile_definitions(demo PRIVATE HUNDREDS=${FAR}00)")
    workspace.write("p/config.h.txt", "#define TENS @NEAR@0")
    workspace.write("p/value.h", "")
    outcome = workspace.run("p", "-D", """VALUE=(int)sizeof("<a>; $'")""", "-DFAR=3", "-DNEAR:STRING=2")
    assert outcome.out == "8 328", outcome.err


def test_a_plain_source_of_a_project_cannot_override_a_define(workspace):
    write_project(workspace, "", "\n#define VALUE 1\nint plain() { return VALUE; }")
    workspace.write("p/value.h", "")
    outcome = workspace.run("p", "-DVALUE=2")
    assert outcome.code == 2
    assert "-D VALUE=2 does not take effect, since p/plain.cpp:2 defines" in outcome.err


def steps(*lines):
    words = (line.split() for line in lines)
    return [cmake_variables.Step("CMakeLists.txt", number, name, rest) for number, (name, *rest) in enumerate(words, 1)]


@pytest.mark.parametrize(
    ("lines", "define", "is_variable"),
    [
        (["if NOT X"], "X", True),
        (["set X 1 CACHE STRING", "add_definitions -DY=${X}"], "X=2", True),
        (["set X 2", "add_definitions -DY=${X}"], "X=2", True),
        (["set X ${X}0"], "X=2", True),
        (["option X text"], "X=OFF", True),
        ([], "CMAKE_BUILD_TYPE=Debug", True),
        (["option X text"], "X", False),
        (["if MODE STREQUAL X"], "X", False),
        (["foreach X 1 2", "add_library a${X}"], "X", False),
        (["set X 1"], "X=2", False),
        (["add_executable X a.asc"], "X", False),
    ],
)
def test_a_name_is_a_variable_only_if_the_project_reads_it(lines, define, is_variable):
    assert cmake_variables.takes(steps(*lines), "", define) == is_variable


@pytest.mark.parametrize("line", ["set X 1", "set X 1 CACHE STRING text FORCE", "unset X"])
def test_a_variable_that_the_project_overwrites_is_refused(line):
    with pytest.raises(InvalidInput, match=r"-D X=2 does not take effect, since CMakeLists\.txt:1 sets X"):
        cmake_variables.takes(steps(line, "add_definitions -DY=${X}"), "", "X=2")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("#define TILE 128", "a.asc:2 defines TILE again"),
        ("#ifdef TILE\r\n#undef TILE\r\n#endif\r\n #  define\tTILE 128 // 大小", "a.asc:5 defines TILE again"),
        ('#include "b.h"', "b.h:1 defines TILE again"),
        ("#undef TILE", "a.asc:2 undefines TILE"),
        ("#ifndef TILE\n#define TILE 128\n#endif", ""),
        ("#define TILE (512)", ""),
        ("// #define TILE 128\n#define TILES 1\nint a = TILE;\n#undef TILE", ""),
    ],
)
def test_a_define_that_the_source_overrides_is_refused(workspace, monkeypatch, text, complaint):
    monkeypatch.setattr(compiler, "_build", lambda *_: (None, [], []))
    workspace.write("a.asc", f"\n{text}\n")
    workspace.write("b.h", "#define TILE 1\n")
    # A project's own build may do so, as it may on the chip.
    warnings = compiler.compile_source(workspace.path / "a.asc", compiler.Settings(build_defines=["TILE=512"])).warnings
    assert [complaint in warning for warning in warnings] == [True] * bool(complaint)
    if complaint:
        with pytest.raises(InvalidInput, match=complaint):
            compiler.compile_source(workspace.path / "a.asc", compiler.Settings(["TILE=512"]))


def test_a_define_is_one_line():
    with pytest.raises(InvalidInput, match="on one line"):
        macros.file_of(["A=1\n#define B"])


def test_env_keeps_the_users_path_and_replaces_only_its_own(monkeypatch):
    own = "/opt/ascsim-venv/bin::/ascsim-0123456789abcdef/bin:" + os.environ["PATH"]
    monkeypatch.setenv("PATH", f"{home.home().toolkit.with_name('ascsim-0123456789abcdef')}/bin:{own}")
    assert home.home().settings()["PATH"] == f"{home.home().toolkit}/bin:{own}"
