// `publish`: makes a result's folder appear at a path of the user's, whole and once.
//
// A copy is made beside the path, and renamed. Within one file system its files are hard links.
// RUN/published/ has a note for each path, which says whose result is there and what that looked
// like. Only a folder that still looks like that is ever replaced.
#pragma once

#include "record/run_folder.hpp"

namespace gruppetto {

class Publication {
public:
    // `key` is the path as the task gives it, which stays the same when the project is moved.
    Publication(const RunFolder& run, std::string_view key, std::filesystem::path target);

    // Whether something is there that the run has not put there, or that has been changed since.
    bool is_blocked() const;
    // Does what is left to do, so it may be called again after a crash. `version` tells one result
    // from another. Throws std::runtime_error.
    void publish(const std::filesystem::path& result, std::uint64_t version) const;

private:
    struct Note {
        std::uint64_t version = 0;
        std::uint64_t look = 0;
        std::uint64_t earlier_look = 0;  // of what it replaces
    };

    Note read_note() const;
    void write_note(const Note& note) const;
    bool is_blocked(const Note& note) const;
    std::filesystem::path beside_target(std::string_view ending) const;

    std::filesystem::path note_;
    std::filesystem::path target_;
};

// For the user, about a path that is blocked.
std::string describe_blocked(const std::filesystem::path& target);

}  // namespace gruppetto
