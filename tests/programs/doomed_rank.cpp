// The rank that the first argument names is killed before it makes its Farm. Given a second
// argument, it prints that and hangs instead.
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <gruppetto/gruppetto.hpp>

int main(int argc, char** argv) {
    for (const char* name : {"PMIX_RANK", "PMI_RANK"}) {
        const char* rank = std::getenv(name);
        if (rank == nullptr || argc < 2 || std::string_view(rank) != argv[1]) continue;
        if (argc == 2) std::raise(SIGKILL);
        std::fprintf(stderr, "%s\n", argv[2]);
        for (;;) pause();
    }
    const gruppetto::Farm farm(argc, argv);
}
