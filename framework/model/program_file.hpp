#pragma once

#include <cstdint>
#include <string>

namespace gruppetto {

// A program, script or library that tasks run, with a fingerprint of its content.
struct ProgramFile {
    std::string name;
    std::uint64_t hash = 0;       // of this very build
    std::uint64_t code_hash = 0;  // which leaves out debug information; 0 if it is not known

    bool does_the_same_as(const ProgramFile& other) const {
        return code_hash != 0 && other.code_hash != 0 ? code_hash == other.code_hash
                                                      : hash == other.hash;
    }
    void fields(auto& visit) { visit(name, hash, code_hash); }
};

}  // namespace gruppetto
