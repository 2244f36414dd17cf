#include "node/folder_inventory.hpp"

#include <fcntl.h>

#include <algorithm>
#include <set>

#include "base/file.hpp"
#include "base/hash.hpp"

namespace gruppetto {
namespace {

namespace fs = std::filesystem;
using Inventory = std::vector<FolderInventory::Item>;

// Checkpoints store this, and then the items. A state without an inventory is kept as it is.
constexpr std::string_view mark_of_inventory = "\xF7GRUPPETTO-FOLDER-1\x9D";

// Of the file's first `size` bytes. Reading all of a large one would make checkpoints slow, and
// formats that change in place as they grow, such as HDF5, say so in their header.
std::uint64_t hash_of_ends(int file, std::uint64_t size) {
    const std::size_t part = std::min<std::uint64_t>(size, 256U << 10U);
    const std::uint64_t of_start = hash_bytes(read_at(file, 0, part));
    return size == part ? of_start : hash_bytes(read_at(file, size - part, part), of_start);
}

// Opening it, unlike stat, makes a client of NFS ask the server for its size.
Fd open_regular(const fs::path& path, int flags) {
    std::error_code gone;
    if (!fs::is_regular_file(fs::symlink_status(path, gone))) return {};
    return Fd(open(path.c_str(), flags | O_CLOEXEC));
}

bool begins_as(const Fd& file, const FolderInventory::Item& item) {
    return file && file_size(file.get()) >= item.size &&
           hash_of_ends(file.get(), item.size) == item.hash;
}

// 0 for anything but a symbolic link.
std::uint64_t hash_of_link(const fs::path& path) {
    std::error_code no_link;
    const fs::path target = fs::read_symlink(path, no_link);
    return no_link ? 0 : hash_bytes(target.native());
}

// Returns whether it is now as it was. A file with a second name is not the task's alone.
bool cut_back(const fs::path& path, const FolderInventory::Item& item) {
    if (!item.is_file) return hash_of_link(path) == item.hash;
    const Fd file = open_regular(path, O_RDONLY);
    if (!begins_as(file, item)) return false;
    if (file_size(file.get()) == item.size) return true;
    if (fs::hard_link_count(path) > 1) return false;
    std::error_code read_only;
    fs::resize_file(path, item.size, read_only);
    return !read_only;
}

void remove_new_files(const fs::path& folder, const Inventory& inventory) {
    std::set<fs::path> old;
    for (const FolderInventory::Item& item : inventory) old.insert(folder / item.path);
    std::vector<fs::path> fresh;
    std::error_code trouble;
    for (fs::recursive_directory_iterator entry(folder, trouble), end; entry != end;
         entry.increment(trouble)) {
        if (old.erase(entry->path()) == 0) fresh.push_back(entry->path());
    }
    if (!old.empty()) return;
    // Backwards, so that a folder is empty when its turn comes.
    for (; !fresh.empty(); fresh.pop_back()) fs::remove(fresh.back(), trouble);
}

}  // namespace

Bytes FolderInventory::take(const fs::path& folder) try {
    const std::map<std::string, Known> before = std::exchange(known_, {});
    Inventory inventory;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
        Item& item = inventory.emplace_back();
        item.path = entry.path().lexically_relative(folder);
        item.is_file = !entry.is_symlink() && entry.is_regular_file();
        if (entry.is_symlink()) item.hash = hash_of_link(entry.path());
        if (!item.is_file) continue;
        item.size = entry.file_size();
        const fs::file_time_type changed_at = entry.last_write_time();
        const auto known = before.find(entry.path());
        const bool is_same = known != before.end() && known->second.changed_at == changed_at &&
                             known->second.item.size == item.size;
        item.hash = is_same ? known->second.item.hash
                            : hash_of_ends(open_file(entry.path(), O_RDONLY).get(), item.size);
        known_[entry.path()] = {changed_at, item};
    }
    return Bytes(mark_of_inventory).append(encode(inventory));
} catch (const std::system_error&) {
    return {};
}

std::string_view FolderInventory::roll_back(const fs::path& folder, std::string_view saved) {
    if (!saved.starts_with(mark_of_inventory)) return saved;
    Inventory inventory;
    Remainder state;
    Decoder(saved.substr(mark_of_inventory.size()))(inventory, state);
    bool all_are_back = true;
    for (const Item& item : inventory)
        all_are_back = cut_back(folder / item.path, item) && all_are_back;
    // One that is not may refer to any of the new files, or have been renamed or packed into them.
    if (all_are_back) remove_new_files(folder, inventory);
    return state;
}

}  // namespace gruppetto
