// What the programs of large_work share.
#pragma once

#include <chrono>
#include <fstream>
#include <gruppetto/gruppetto.hpp>
#include <iostream>
#include <map>
#include <thread>

using gruppetto::AsCompleted;
using gruppetto::Farm;
using gruppetto::Future;
using gruppetto::Task;
using namespace std::chrono_literals;

using Programs = std::map<std::string, void (*)(Farm&)>;

Programs callable_programs();
Programs sharing_programs();
Programs stream_programs();
Programs graph_programs();
Programs seed_programs();

inline std::vector<std::string> words;  // after the first

inline long number_given() {
    return std::stol(words.at(0));
}

inline void until_file(const std::string& name) {
    while (!std::filesystem::exists(name)) std::this_thread::sleep_for(10ms);
}

inline void log_line(const std::string& name, long number) {
    std::ofstream(name, std::ios::app) << number << '\n';
}

void print_error(const auto& action) {
    try {
        action();
        std::cout << "no error\n";
    } catch (const std::exception& error) {
        std::cout << error.what() << '\n';
    }
}

// Kernels of both streams and graphs.

inline long triple(long number) {
    if (number < 0) throw std::runtime_error("a negative number");
    return 3 * number;
}

inline std::string spell(long number) {
    return std::string(static_cast<std::size_t>(number % 5), 'x');
}

inline std::string large_text(long number) {
    log_line("started", number);
    return std::string(9U << 20U, 'x');
}
