// One writer per run.
#pragma once

#include <filesystem>

#include "base/file.hpp"

namespace gruppetto {

// True if the caller may write the run, for as long as `journal` stays open. Where the file system
// has no locks it looks for a live master's pulse instead, which takes a few seconds.
bool lock_journal(const Fd& journal, const std::filesystem::path& path, Seconds patience);

}  // namespace gruppetto
