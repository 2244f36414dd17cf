"""What the compiler says of a kernel or a call that cannot work."""

import re

import pytest

from harness import SOURCE, needs

PRELUDE = """
#include <gruppetto/gruppetto.hpp>
using gruppetto::Task;
struct Model { double rate; double step(double) { return ++rate; } };
struct Shape { virtual double area(double) const { return 0; } void serialize(auto&, unsigned) {} };
struct Disc : Shape { double area(double r) const override { return r; } };
struct Square { int operator()(int x) const { return x * x; } };
int nothing() { return 0; }
int task_first(int, Task&, int) { return 0; }
int add(int a, int b) { return a + b; }
double half(double x) { return x / 2; }
double first(int, const std::vector<double>& table) { return table[0]; }
struct Law { virtual double at(double) const = 0; };
struct Hooke : Law { double at(double x) const override { return x; } };
double force(double x, const Law& law) { return law.at(x); }
double at_rest(const Law& law) { return law.at(0); }
const Law& law_of(int);
int twice(int x) { return 2 * x; }
double twice(double x) { return 2 * x; }
constexpr auto generic = [](auto x) { return x; };
"""

MISTAKES = {
    "farm.map<generic>({1})": "write its parameters' types in place of auto",
    "farm.map<nothing>({1})": "a kernel's first parameter is its input",
    "farm.map<task_first>({1}, 2)": "Task& as the kernel's last parameter",
    "farm.map<&Model::step>({1.0}, Model{})": "write const on the parameters",
    "[](Task& task, const Law& law) { task.checkpoint(law); }": "an abstract class cannot be made",
    "farm.map<add>({1})": "a shared argument for each parameter",
    "farm.map<&Shape::area>({1.0}, Disc{})": "only this object's base would travel",
    "farm.map<add>({1}, std::string())": "does not fit the kernel's parameter",
    "farm.submit<half>(farm.submit<add>(1, 2))": "a parameter of its own type",
    "farm.map<first>({1}, farm.share(std::vector<float>()))": "the very type",
    "farm.for_each<half>({1.0}, [](double) {})": "a function of an input and its result",
    "std::vector<int> r = farm.map([&](int x) { return x + k; }, inputs)": "cannot capture",
    "farm.map<Square>(inputs)": "map<Functor{}>",
}

COMPILERS = pytest.mark.parametrize(
    "compiler", ["g++", pytest.param("clang++", marks=needs("clang++"))]
)


def complaints(farm, compiler, statements):
    body = "".join(f"    {statement};\n" for statement in statements)
    function = f"void f(gruppetto::Farm& farm, std::vector<int> inputs, int k) {{\n{body}}}\n"
    source = farm.write("mistakes.cpp", PRELUDE + function)
    include = f"-I{SOURCE}/framework/include"
    return farm.call(compiler, "-std=c++20", "-fsyntax-only", include, source, code=1).err


@COMPILERS
def test_each_mistake_gets_one_message_that_says_what_to_write(farm, compiler):
    errors = re.findall(r"error: .*", complaints(farm, compiler, MISTAKES))
    assert len(errors) == len(MISTAKES), "\n".join(errors)
    assert all("gruppetto: " in error for error in errors)
    for advice in MISTAKES.values():
        assert any(advice in error for error in errors), advice


@COMPILERS
def test_an_abstract_class_gets_one_message_wherever_a_kernel_has_it(farm, compiler):
    calls = [
        "std::vector<double> forces = farm.map<force>({1.0}, Hooke{})",
        "farm.map<&Law::at>({1.0}, Hooke{})",
        "farm.map<at_rest>({Hooke{}})",
        "farm.submit<at_rest>(Hooke{})",
        "farm.try_map<law_of>(inputs)",
        # These are the manual's ways to name one of several overloads, and have no error.
        "farm.map<static_cast<double (*)(double)>(twice)>({1.0})",
        "farm.map<[](double x) { return twice(x); }>({1.0})",
    ]
    [error] = re.findall(r"error: .*", complaints(farm, compiler, calls))
    assert "write the derived class in its place" in error


@COMPILERS
def test_the_compiler_s_own_refusal_of_a_capture_shows_our_advice(farm, compiler):
    said = complaints(farm, compiler, ["auto g = [k](int x) { return x + k; }", "farm.map<g>({1})"])
    assert "captures go in `shared`" in said and len(said.splitlines()) < 30
