#include "record/hdf5/hdf5_record.hpp"

#include <fcntl.h>

#include "base/file.hpp"
#include "base/replace_file.hpp"
#include "record/hdf5/hdf5_table.hpp"
#include "record/hdf5/hdf5_values.hpp"

namespace gruppetto {
namespace {

void write_file(const RunFigures& run, const KeptValues& values,
                const std::filesystem::path& path) {
    const History& history = run.history;
    const hdf5::File file(path);
    file.set_attribute("format_version", record_format_version);
    if (!history.sessions().empty()) {
        const SessionStarted& latest = history.sessions().back();
        file.set_attribute("gruppetto_version", latest.gruppetto_version);
        file.set_attribute("start_unix_time", history.sessions().front().unix_time);
        file.set_attribute("policy", latest.policy);
        file.set_attribute("slurm_job", latest.slurm_job);
        file.set_attribute("slurm_nodes", latest.slurm_nodes);
        file.set_attribute("idle_watts", latest.idle_watts);
        file.set_attribute("peak_watts", latest.peak_watts);
    }
    for (const RecordTable& content : record_tables) {
        hdf5::Table table(file, content.name);
        content.write(table, run);
        table.flush();
    }
    hdf5::write_values(file, values);
    file.finish();
}

}  // namespace

std::vector<std::string> write_hdf5_record(const RunFigures& run,
                                           const std::filesystem::path& path) {
    const std::filesystem::path temporary = path.string() + ".part";
    const KeptValues values(run.history);
    replace_file_by(path, temporary, [&] {
        // A file that cannot even be begun is beyond what File can clean up.
        write_all(open_file(temporary, O_WRONLY | O_CREAT | O_TRUNC).get(), std::string(4096, '\0'),
                  path);
        write_file(run, values, temporary);
    });
    return values.complaints();
}

}  // namespace gruppetto
