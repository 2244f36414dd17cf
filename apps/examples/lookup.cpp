// One large read-only table for each host: every runner maps the same file, and the host's page
// cache holds it once. Sums a file of doubles in slices. Usage: lookup FILE
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <gruppetto/gruppetto.hpp>
#include <numeric>
#include <span>
#include <system_error>

namespace {

std::span<const double> table;

void map_table(const std::filesystem::path& path) {
    const std::size_t size = std::filesystem::file_size(path);
    const int file = open(path.c_str(), O_RDONLY);
    void* const start = mmap(nullptr, size, PROT_READ, MAP_SHARED, file, 0);
    if (start == MAP_FAILED) throw std::system_error(errno, std::generic_category(), path);
    close(file);
    table = {static_cast<const double*>(start), size / sizeof(double)};
}

double sum_slice(std::size_t slice, std::size_t slices) {
    const auto edge = [&](std::size_t number) {
        return table.data() + table.size() * number / slices;
    };
    return std::accumulate(edge(slice), edge(slice + 1), 0.0);
}

}  // namespace

int main(int argc, char** argv) {
    if (argc != 2) {
        std::fputs("usage: lookup FILE\n", stderr);
        return 2;
    }
    const std::filesystem::path path = std::filesystem::absolute(argv[1]);
    gruppetto::Farm farm(argc, argv, {.idempotent = true, .init = [&] { map_table(path); }});

    std::vector<std::size_t> slices(64);
    std::iota(slices.begin(), slices.end(), 0);
    const std::vector<double> sums = farm.map<sum_slice>(slices, slices.size());
    std::printf("%.17g\n", std::accumulate(sums.begin(), sums.end(), 0.0));
}
