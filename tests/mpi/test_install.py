"""The installed package, as a project outside this one uses it."""

import re

from harness import BUILD, SOURCE

PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(mine CXX)
find_package(gruppetto REQUIRED)
add_executable(mine mine.cpp)
target_link_libraries(mine gruppetto::gruppetto)
"""


def test_the_readmes_program_builds_against_the_installed_package(farm):
    program = re.search(r"```cpp\n(.*?)```", (SOURCE / "README.md").read_text(), re.S)[1]
    farm.write("mine.cpp", program)
    farm.write("CMakeLists.txt", PROJECT)
    farm.call("cmake", "--install", BUILD, "--prefix", "prefix")
    farm.call("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={farm.folder}/prefix")
    farm.call("cmake", "--build", "build")
    assert farm.call("build/mine").out.split() == ["168", "9592", "78498"]
    assert farm.call("prefix/bin/gruppetto", "run", "echo", ":::", "a").out == "a\n"


def test_pointers_and_views_do_not_compile(farm):
    kinds = ["const char*", "std::string_view", "Holder", "std::vector<double*>"]
    source = "#include <gruppetto/gruppetto.hpp>\nstruct Holder { int size; double* data; };\n"
    for number, kind in enumerate(kinds):
        source += f"""int kernel{number}({kind}) {{ return 0; }}
            void use{number}(gruppetto::Farm& farm) {{
                farm.map<kernel{number}>(std::vector<{kind}>(1)); }}\n"""
    words = ["c++", "-std=c++20", "-fsyntax-only", f"-I{SOURCE}/framework/include"]
    err = farm.call(*words, farm.write("bad.cpp", source), code=1).err
    assert len(re.findall("error: .*pointers and views mean nothing", err)) == len(kinds)
