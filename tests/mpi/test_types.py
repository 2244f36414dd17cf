"""What travels, through tests/programs/values/, and what the compiler says of what cannot."""

import re

import pytest

from harness import SOURCE, cached, needs

COMPILERS = ["g++", pytest.param("clang++", marks=needs("clang++"))]
INCLUDES = [f"-I{SOURCE}/framework/include", "-isystem", cached("Eigen_INCLUDE_DIR")]


def counting(rows, columns):
    return f"{rows}x{columns} " + " ".join(map(str, range(rows * columns)))


def test_eigens_types_keep_their_shapes_and_elements(farm):
    assert farm.call("values", "zoo").out.splitlines() == [
        counting(2, 3),
        counting(3, 2),
        counting(2, 2),
        "1x2 (1,-2) (1,-2)",
        "0x7",
        counting(3, 2),
        "4x1 1 2 3 4",
        counting(4, 4),
        "3x1 5 6 7",
        "3x1 0 1 0",
        "3x1 7 8 9",
        "2x1 2 3",
        "0.5 0.25",
    ]


def test_a_derived_object_is_not_sent_as_its_base(farm):
    refusal = (
        "a Harmonic would travel as its base Potential, without its overrides; "
        "write Harmonic in place of the base, or a std::variant of such classes"
    )
    assert farm.call("values", "sliced").out.splitlines() == [refusal] * 4 + ["9"]


def test_expressions_and_refs_travel_as_matrices(farm):
    assert farm.call("values", "expressions").out.splitlines() == ["2x1 4 10", "2x1 2 14", "128"]


def test_a_large_shared_matrix_is_read_in_place(farm):
    assert farm.call("values", "table").out == "1\n"


def test_the_manuals_types_travel(farm):
    program = (SOURCE / "tests/programs/values/values.cpp").read_text()
    page = (SOURCE / "docs/reference/types.md").read_text()
    examples = re.findall(r"```cpp\n(.*?)```", page, re.S)
    assert examples and all(example in program for example in examples)
    assert farm.call("values", "spectra").out.split() == ["11", "12"]


POINTER = "pointers and views mean nothing in another process"
NO_WAY = "this type has no way to travel"
UNBOUND = "this struct has a base with members"
NO_DEFAULT = "a value is made before it is loaded"
FUNCTION = "a std::function cannot travel"
STAYS = "a mutex, atomic, thread or stream"
SERIALIZE = "template <class A> void serialize(A& a, unsigned) { a & n; }"
REFUSED = [
    ("using T = std::vector<double*>;", POINTER),
    ("using T = const char*;", POINTER),
    ("struct T { std::tuple<int&> tied; };", POINTER),
    ("using T = Eigen::Ref<Eigen::VectorXd>;", POINTER),
    ("using T = std::pair<int, std::span<double>>;", POINTER),
    ("struct T { double table[100]; const char* name; };", POINTER),
    ("struct T { int n; const double& r; };", POINTER),
    ("struct T { std::string s; std::map<int, std::optional<std::string_view>> m; };", POINTER),
    ("struct T { std::vector<T> more; std::vector<std::unique_ptr<int>> owned; };", POINTER),
    ("struct T { Eigen::Map<Eigen::VectorXd> view; };", POINTER),
    ("struct T { union { int n; float x; }; int* p; };", POINTER),
    ("class T { std::string hidden; };", NO_WAY),
    ("struct T { std::string s; std::function<void()> f; };", FUNCTION),
    ("struct T { std::string s; std::mutex m; };", STAYS),
    ("struct T { double x; std::atomic<int> calls; };", STAYS),
    ("struct T { std::ostringstream log; };", STAYS),
    ("struct T { std::thread helper; };", STAYS),
    ("struct B { int n; }; struct T : B { std::string s; };", UNBOUND),
    ("struct T { std::string s; union { int n; float x; }; };", UNBOUND),
    ("struct T { std::string s; int %s; };" % ", ".join(f"m{n}" for n in range(64)), UNBOUND),
    (f"struct T {{ explicit T(int); int n; {SERIALIZE} }};", NO_DEFAULT),
    (f"struct T {{ std::mutex m; int n; {SERIALIZE} }};", STAYS),
    (f"class C {{ std::string s; }}; struct T {{ C n; {SERIALIZE} }};", NO_WAY),
]


def errors_of(farm, compiler, standard, source):
    no_limit = "-fmax-errors=0" if compiler == "g++" else "-ferror-limit=0"
    words = [compiler, f"-std={standard}", "-fsyntax-only", no_limit, *INCLUDES]
    err = farm.call(*words, farm.write("bad.cpp", source), code=1).err
    return [line for line in err.splitlines() if " error: " in line]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_type_that_cannot_travel_gets_one_message(farm, compiler):
    source = "".join(
        f"#include <{name}>\n"
        for name in ["gruppetto/gruppetto.hpp", "Eigen/Core", "mutex", "thread"]
    )
    # The types are results and inputs by turns.
    for number, (declaration, _) in enumerate(REFUSED):
        kernel = "int kernel(const T&);" if number % 2 else "T kernel(int);"
        inputs = "std::vector<T>" if number % 2 else "std::vector<int>"
        source += f"""namespace case{number} {{ {declaration} {kernel}
            void use(gruppetto::Farm& farm, {inputs}& all) {{ farm.map<kernel>(all); }} }}\n"""
    errors = errors_of(farm, compiler, "c++20", source)
    said = [next((m for _, m in REFUSED if f"gruppetto: {m}" in line), line) for line in errors]
    assert sorted(said) == sorted(message for _, message in REFUSED)


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("header", ["gruppetto", "task"])
def test_an_older_standard_gets_one_message(farm, compiler, header):
    source = f"#include <gruppetto/{header}.hpp>\nvoid kernel(int, gruppetto::Task&);\n"
    [error] = errors_of(farm, compiler, "c++17", source)
    assert "gruppetto needs C++20: compile with -std=c++20" in error
