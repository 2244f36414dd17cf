#pragma once

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <functional>

#include "analysis/stream.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"

namespace gruppetto {

// The path `-` is standard output.
inline void export_to(const std::string& path, const std::function<void(BufferedOutput&)>& write) {
    const std::filesystem::path target(path);
    std::error_code absent;
    for (const char* part : {"journal", "output", "run.h5"}) {
        if (target.filename() == part &&
            std::filesystem::exists(target.parent_path() / "journal", absent))
            throw UsageError(printable(path) + " is part of a run, and would be lost");
    }
    const Fd file(path == "-" ? dup(STDOUT_FILENO)
                              : open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
    if (!file)
        throw UsageError(fmt::format("cannot write {}: {}", printable(path), errno_text(errno)));
    BufferedOutput out(file.get(), path == "-" ? "standard output" : path);
    write(out);
    out.flush();
}

}  // namespace gruppetto
