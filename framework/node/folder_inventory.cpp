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

// Returns the files that no longer begin as they did. A file with a second name is not the task's
// alone.
Inventory cut_back_files(const fs::path& folder, const Inventory& inventory) {
    Inventory rewritten;
    for (const FolderInventory::Item& item : inventory) {
        if (!item.is_file) continue;
        const fs::path path = folder / item.path;
        const Fd file = open_regular(path, O_RDONLY);
        std::error_code read_only;
        if (!begins_as(file, item)) {
            rewritten.push_back(item);
        } else if (file_size(file.get()) > item.size && fs::hard_link_count(path) == 1) {
            fs::resize_file(path, item.size, read_only);
        }
    }
    return rewritten;
}

// Nothing from before the checkpoint may be lost. A file that is gone may have been packed into any
// of the new ones, and one that was rewritten may first have been renamed, as logs are.
void remove_new_files(const fs::path& folder, const Inventory& inventory,
                      const Inventory& rewritten) {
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
    for (; !fresh.empty(); fresh.pop_back()) {
        const Fd file = open_regular(fresh.back(), O_RDONLY);
        const auto lives_on = [&](const auto& item) {
            return item.size > 0 && begins_as(file, item);
        };
        if (std::ranges::none_of(rewritten, lives_on)) fs::remove(fresh.back(), trouble);
    }
}

}  // namespace

Bytes FolderInventory::take(const fs::path& folder) try {
    const std::map<std::string, Known> before = std::exchange(known_, {});
    Inventory inventory;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
        Item& item = inventory.emplace_back();
        item.path = entry.path().lexically_relative(folder);
        item.is_file = !entry.is_symlink() && entry.is_regular_file();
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
    remove_new_files(folder, inventory, cut_back_files(folder, inventory));
    return state;
}

}  // namespace gruppetto
