#pragma once

#include <charconv>
#include <cstdlib>
#include <iostream>
#include <string_view>

// The positive number in argv[index], or `otherwise` if there are fewer arguments.
inline int size_argument(int argc, char** argv, int index, int otherwise, std::string_view usage) {
    if (index >= argc) return otherwise;
    const std::string_view text = argv[index];
    int size = 0;
    const char* end = std::from_chars(text.data(), text.data() + text.size(), size).ptr;
    if (size > 0 && end == text.data() + text.size()) return size;
    std::cerr << "'" << text << "' is no positive whole number\nusage: " << usage << '\n';
    std::exit(2);
}
