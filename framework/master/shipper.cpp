#include "master/shipper.hpp"

#include "master/jobs/setting.hpp"

namespace gruppetto {

void Shipper::ship(int peer, WorkerId worker, const Assign& assign, const NumberedJob& job) {
    std::vector<std::uint64_t> shared = stock_.supply(peer, job);
    const auto from =
        assign.continues ? recorder_.checkpoints().load(assign.tasks.first) : std::nullopt;
    if (from) roster_.send(peer, StartingState{}, {from->state, from->owner});
    Batch batch{worker, assign, recorder_.folder_for(assign, job, from ? &*from : nullptr)};
    batch.assign.continues = from.has_value();
    batch.shared = std::move(shared);

    const std::uint64_t position = job.position_of(assign.tasks.first);
    batch.assign.seeds = job.seeds_from(position, assign.tasks.count);
    if (job.table()) {
        CommandSetting setting =
            setting_of(job, assign.tasks.first, plan_, recorder_.folder(), recorder_.session());
        allotment_.allot(worker, batch.assign, setting);
        const Bytes items = Bytes(job.inputs(position, 1)) + encode(setting);
        batch.inputs = {items};
        return roster_.send(peer, batch);
    }
    allotment_.allot_to_kernel(worker, batch.assign);
    const std::string_view borrowed = job.borrowed(position);
    if (borrowed.empty())
        return roster_.send(peer, batch, {job.inputs(position, assign.tasks.count), job.owner()});
    // The job holds only the start of this input, behind the length of that start.
    const std::string_view start = job.input(position);
    const Bytes item =
        encode(static_cast<std::uint32_t>(start.size() + borrowed.size())).append(start);
    batch.inputs = {item};
    // The job itself keeps a future's result.
    if (job.lineage()) return roster_.send(peer, batch, {borrowed, job.owner()});
    roster_.send(peer, batch, {borrowed, nullptr});
    borrowers_.insert(peer);
}

void Shipper::end_borrowing() {
    for (const int peer : std::exchange(borrowers_, {})) roster_.wire().copy_borrowed(peer);
}

}  // namespace gruppetto
