// Streams through for_each.

#include "../counting.hpp"
#include "programs.hpp"

namespace {

// The first `count` numbers, of which the one that a file names has changed.
void stream(Farm& farm) {
    long changed = -1;
    std::ifstream("changed") >> changed;
    const auto change = [changed](long number) { return number == changed ? 0 : number; };
    const auto inputs = counting(number_given(), change);
    long count = 0;
    long sum = 0;
    const auto main_thread = std::this_thread::get_id();
    farm.for_each<triple>(inputs, [&](long input, long result) {
        if (result != 3 * input || std::this_thread::get_id() != main_thread) std::abort();
        ++count;
        sum += result;
    });
    std::cout << count << ' ' << sum << '\n';
}

// It goes on until the test says so, however fast the machine.
void stream_until_stopped(Farm& farm) {
    const auto goes_on = [](long number) {
        return number % 100'000 != 0 || !std::filesystem::exists("stop");
    };
    long count = 0;
    long sum = 0;
    farm.for_each<triple>(counting_while(goes_on), [&](long, long result) {
        ++count;
        sum += result;
    });
    std::cout << count << ' ' << sum << '\n';
}

struct NumbersIn {
    std::istream* file;

    std::istream_iterator<long> begin() const { return *file; }
    static std::istream_iterator<long> end() { return {}; }
};

void texts(Farm& farm) {
    std::ifstream file("numbers");
    std::size_t letters = 0;
    farm.for_each<spell>(NumbersIn{&file}, [&](long input, const std::string& text) {
        if (text != spell(input)) std::abort();
        letters += text.size();
    });
    std::cout << letters << '\n';
}

void stream_with_failures(Farm& farm) {
    const auto spoil = [](long number) { return number % 40'000 == 7 ? -number : number; };
    long count = 0;
    print_error(
        [&] { farm.for_each<triple>(counting(120'000L, spoil), [&](long, long) { ++count; }); });
    std::cout << count << '\n';
}

void refuse_bad(const std::string& text) {
    if (text[0] == 'b') throw std::runtime_error("it is bad");
}

// Over several blocks, which large inputs make short, nothing arrives but failures.
void failing_stretch(Farm& farm) {
    const auto text_of = [](long number) {
        return std::string(number < 65'536 ? 1 : 50'000, number < 66'000 ? 'a' : 'b');
    };
    long count = 0;
    print_error([&] {
        farm.for_each<refuse_bad>(counting(68'500L, text_of), [&](const std::string&) { ++count; });
    });
    std::cout << count << '\n';
}

bool has_two_threads(long /*number*/) {
    const char* const threads = std::getenv("OMP_NUM_THREADS");
    return threads != nullptr && std::string_view(threads) == "2";
}

void stream_with_options(Farm& farm) {
    long count = 0;
    farm.with({.cpus = 2}).for_each<has_two_threads>(counting(100'000L), [&](long, bool has) {
        count += has ? 1 : 0;
    });
    std::cout << count << '\n';
}

void wait_if_first(long number) {
    log_line("started", number);
    if (number == 0) until_file("go");
}

// Only the consumer lets the first task end, and it ends the range.
void endless(Farm& farm) {
    long count = 0;
    const auto wants_more = [&](long) { return count < 500; };
    farm.for_each<wait_if_first>(counting_while(wants_more), [&](long) {
        if (++count == 300) log_line("go", 0);
    });
    std::cout << count << '\n';
}

void consumer_throws(Farm& farm) {
    print_error([&] {
        farm.for_each<wait_if_first>(counting(), [&](long input) {
            if (input == 50) throw std::runtime_error("enough");
        });
    });
    print_error([&] {
        farm.for_each<triple>(counting(), [&](long input, long) {
            if (input > 200'000) throw std::runtime_error("enough again");
        });
    });
    long sum = 0;
    farm.for_each<triple>({1, 2}, [&](long, long result) { sum += farm.map<triple>({result})[0]; });
    std::cout << sum << '\n';
}

// How far the tasks get ahead of a consumer that dawdles.
void slow_consumer(Farm& farm) {
    long consumed = 0;
    long most_ahead = 0;
    farm.for_each<large_text>(counting(10L), [&](long, const std::string&) {
        std::this_thread::sleep_for(100ms);
        std::ifstream started("started");
        const long count = std::count(std::istreambuf_iterator<char>(started), {}, '\n');
        most_ahead = std::max(most_ahead, count - consumed++);
    });
    std::cout << consumed << ' ' << most_ahead << '\n';
}

}  // namespace

Programs stream_programs() {
    return {{"stream", stream},
            {"stream_until_stopped", stream_until_stopped},
            {"texts", texts},
            {"stream_with_failures", stream_with_failures},
            {"endless", endless},
            {"consumer_throws", consumer_throws},
            {"slow_consumer", slow_consumer},
            {"failing_stretch", failing_stretch},
            {"stream_with_options", stream_with_options}};
}
