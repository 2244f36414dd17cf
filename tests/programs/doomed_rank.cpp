// The rank that the argument names is killed before it makes its Farm.
#include <csignal>
#include <cstdlib>
#include <gruppetto/gruppetto.hpp>

int main(int argc, char** argv) {
    for (const char* name : {"PMIX_RANK", "PMI_RANK"}) {
        const char* rank = std::getenv(name);
        if (rank != nullptr && argc > 1 && std::string_view(rank) == argv[1]) std::raise(SIGKILL);
    }
    const gruppetto::Farm farm(argc, argv);
}
