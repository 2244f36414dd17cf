// Shared values, and where the runners read them.
#include <numeric>
#include <set>
#include <span>
#include <sstream>

#include "../counting.hpp"
#include "programs.hpp"

namespace {

// The place of an array's middle in the node's memory, or -1 if the runner has its own copy.
long place_in_node(std::span<const double> array) {
    const auto address = reinterpret_cast<std::uintptr_t>(&array[array.size() / 2]);
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
        std::uintptr_t start = 0;
        std::uintptr_t end = 0;
        std::uintptr_t offset = 0;
        char dash = 0;
        std::string access;
        std::istringstream(line) >> std::hex >> start >> dash >> end >> access >> offset;
        if (address >= start && address < end && line.find("memfd") != std::string::npos)
            return static_cast<long>(offset + address - start);
    }
    return -1;
}

using Look = std::pair<double, long>;  // the sum, and the place

Look look_at_span(int /*input*/, std::span<const double> table) {
    return {std::accumulate(table.begin(), table.end(), 0.0), place_in_node(table)};
}

Look look_at_vector(int input, const std::vector<double>& table) {
    return look_at_span(input, table);
}

using Tables = std::tuple<std::string, std::vector<double>, int, std::vector<double>>;

Look look_at_second(int input, const Tables& tables) {
    return look_at_span(input, std::get<3>(tables));
}

std::vector<double> counting_from(double first) {
    std::vector<double> table(5'000'001);
    std::iota(table.begin(), table.end(), first);
    return table;
}

void print(const std::vector<Look>& looks) {
    for (const auto& [sum, place] : std::set(looks.begin(), looks.end()))
        std::cout << static_cast<long>(sum) << ' ' << place << '\n';
}

void shared(Farm& farm) {
    const auto inputs = counting(8);
    std::vector<double> numbers = counting_from(0);
    const double* const before = numbers.data();
    const auto table = farm.share(std::move(numbers));
    if (table->data() != before) throw std::logic_error("the table was copied");
    print(farm.map<look_at_vector>(inputs, table));
    print(farm.map<look_at_span>(inputs, table));
    print(farm.map<look_at_second>(inputs, farm.share(Tables{"a", *table, 1, counting_from(1)})));
    print(farm.map<look_at_vector>(inputs, counting_from(2)));
    print({farm.submit<look_at_vector>(0, table).get()});
}

long count_of_vector(int /*input*/, const std::vector<long>& numbers) {
    return std::ssize(numbers);
}

long count_of_set(int /*input*/, const std::set<long>& numbers) {
    return std::ssize(numbers);
}

// The two have equal bytes.
void two_types(Farm& farm) {
    std::vector<long> numbers(200'000);
    std::iota(numbers.begin(), numbers.end(), 0);
    std::cout << farm.map<count_of_vector>({0}, numbers)[0] << ' '
              << farm.map<count_of_set>({0}, std::set(numbers.begin(), numbers.end()))[0] << '\n';
}

void replaced_tables(Farm& farm) {
    for (int round = 0; round < 8; ++round)
        print(farm.map<look_at_vector>({1, 2}, farm.share(counting_from(round))));
}

}  // namespace

Programs sharing_programs() {
    return {{"shared", shared}, {"replaced_tables", replaced_tables}, {"two_types", two_types}};
}
