// What a kernel's folder held at a checkpoint. It travels in front of the state, so that an attempt
// which goes on from there can first take out what the last one has written since.
#pragma once

#include <filesystem>
#include <map>

#include "base/bytes.hpp"

namespace gruppetto {

class FolderInventory {
public:
    // What goes in front of the state. Empty if the folder cannot be read in full.
    Bytes take(const std::filesystem::path& folder);
    // Takes that off `saved`, and returns the kernel's own state. Files that have grown are cut
    // back. New ones are removed, unless an older one has been rewritten or removed.
    static std::string_view roll_back(const std::filesystem::path& folder, std::string_view saved);

    struct Item {
        std::string path;  // in the folder
        bool is_file = false;
        std::uint64_t size = 0;
        std::uint64_t hash = 0;  // of its start and its end, or of a link's target

        void fields(auto& visit) { visit(path, is_file, size, hash); }
    };

private:
    struct Known {
        std::filesystem::file_time_type changed_at;
        Item item;
    };

    // By full path, from the last time. A file that has not changed since is not read again.
    std::map<std::string, Known> known_;
};

}  // namespace gruppetto
