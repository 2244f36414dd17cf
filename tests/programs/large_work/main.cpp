// Linked programs, one for each first argument.
#include "programs.hpp"

int main(int argc, char** argv) {
    Programs programs;
    for (const auto subject :
         {callable_programs, sharing_programs, stream_programs, graph_programs, seed_programs})
        programs.merge(subject());
    words.assign(argv + 2, argv + argc);
    Farm farm(argc, argv, {.workers = 2, .out = "run"});
    programs.at(argv[1])(farm);
}
