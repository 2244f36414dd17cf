#include "calls.hpp"

#include <pybind11/stl.h>

#include "base/float_environment.hpp"
#include "base/hash.hpp"
#include "hosted_farm.hpp"
#include "kernels/kernel_table.hpp"
#include "kernels/shared_bytes.hpp"

namespace gruppetto::python {
namespace {

struct LibrarysFloats : FloatEnvironment {
    LibrarysFloats() : FloatEnvironment(FloatsOf::library) {}
};

// The master's threads never want the GIL. So short calls keep it, which spares a switch of
// threads.
using Short = py::call_guard<LibrarysFloats>;
using Long = py::call_guard<LibrarysFloats, py::gil_scoped_release>;

// A function or a shared value, ready to travel.
struct Parcel {
    std::shared_ptr<const detail::SharedBytes> bytes;
};

// The owner tells nodes to keep it for as long as Python does.
Parcel seal_parcel(Tag tag, py::handle parts) {
    detail::Pieces pieces;
    append_parts(pieces.copies, tag, parts);
    return {detail::seal(std::move(pieces), std::make_shared<Tag>(tag))};
}

// An array that many waiting tasks take is copied once. The GIL guards the table.
Parcel parcel_of_buffer(py::handle buffer, std::uint64_t hash) {
    static std::map<std::uint64_t, std::weak_ptr<const detail::SharedBytes>> in_use;
    if (auto known = in_use[hash].lock()) return {std::move(known)};
    detail::Pieces pieces;
    append_parts(pieces.copies, Tag::pickled, py::make_tuple(buffer));
    const auto made = std::make_shared<const detail::SharedBytes>(
        std::move(pieces), hash, std::make_shared<Tag>(Tag::pickled));
    in_use[hash] = made;
    std::erase_if(in_use, [](const auto& each) { return each.second.expired(); });
    return {made};
}

// The tasks of one submit or map, as they are put together.
struct Tasks {
    detail::Job job;
    TaskKeys keys;

    // Each of `calls` is a tuple of arguments, or with `are_single` the one argument. `pack` gives
    // the parts and the key of what is not plain.
    Tasks(const py::list& calls, bool are_single, const py::object& pack) {
        job.count = calls.size();
        keys.arguments.reserve(job.count);
        for (const py::handle call : calls) {
            detail::ItemFormat{}.append(job.inputs, [&](std::string& out) {
                const std::size_t start = out.size();
                if ((are_single ? append_plain_single : append_plain)(out, call.ptr()))
                    return keys.arguments.push_back(
                        hash_bytes(std::string_view(out).substr(start)));
                const py::tuple packed = are_single ? pack(py::make_tuple(call)) : pack(call);
                append_parts(out, Tag::pickled, packed[0]);
                keys.arguments.push_back(packed[1].cast<std::uint64_t>());
            });
        }
    }

    void set_function(std::uint32_t step, std::uint64_t name_key, std::uint64_t key,
                      const Parcel& function, const TaskOptions& options) {
        job.kernel = step;
        job.options = options;
        job.shared.insert(job.shared.begin(), function.bytes);
        keys.name = name_key;
        keys.function = key;
    }
};

// The first of a pair says what the second is. Numbers, as pybind11's enums are slow to make.
namespace outcome {
constexpr int result = 0;
constexpr int failure = 1;
constexpr int unfinished = 2;
}  // namespace outcome

// The task, the cause, and the item that has the traceback and the exception, if there is one.
py::tuple failure_of(const TaskError& error, std::string_view payload) {
    return py::make_tuple(outcome::failure,
                          py::make_tuple(error.task(), py::bytes(error.cause()),
                                         py::bytes(payload.data(), payload.size())));
}

py::tuple outcome_of(detail::Ticket& ticket, const py::object& load) {
    if (ticket.answers.errors.empty())
        return py::make_tuple(outcome::result, load_item(ticket.result(), load));
    if (ticket.first_is_unfinished) return py::make_tuple(outcome::unfinished, py::none());
    return failure_of(ticket.answers.errors.begin()->second, ticket.failure_payloads[0]);
}

// Hands out a map's results in order.
class MapResults {
public:
    explicit MapResults(TicketPtr ticket) : ticket_(std::move(ticket)) {}

    // The results are a list, last first. It is empty if none has come within `limit`.
    py::tuple take(Seconds limit, const py::object& load) {
        if (unread_.empty()) {
            std::optional<detail::MapNews> news = poll(limit);
            if (!news) return py::make_tuple(outcome::result, py::list());
            if (news->is_unfinished) return py::make_tuple(outcome::unfinished, py::none());
            if (news->error) return failure_of(*news->error, news->failure_payload);
            unread_ = block_ = std::move(news->results);
        }
        py::list results;
        try {
            for (std::string_view rest = unread_; !rest.empty(); unread_ = rest, ++position_)
                results.append(load_item(detail::ItemFormat{}.take(rest), load));
        } catch (const py::error_already_set&) {
            if (results.empty()) throw;  // or else at the next call, in its turn
        }
        if (unread_.empty()) std::string().swap(block_);
        PyList_Reverse(results.ptr());
        return py::make_tuple(outcome::result, results);
    }

    void give_up() {
        if (const auto master = ticket_->master.lock()) master->give_up_map(*ticket_);
    }

private:
    std::optional<detail::MapNews> poll(Seconds limit) {
        const LibrarysFloats floats;
        const py::gil_scoped_release without_gil;
        const auto master = ticket_->master.lock();
        return master ? master->poll_map(*ticket_, position_, limit)
                      : detail::MapNews::from(*ticket_, position_);
    }

    TicketPtr ticket_;
    std::uint64_t position_ = 0;
    std::string block_;
    std::string_view unread_;
};

// A serial farm runs the task within the call, and a large one takes a while to admit.
auto start_tasks(HostedFarm& farm, Tasks& tasks, auto start) {
    const LibrarysFloats floats;
    std::optional<py::gil_scoped_release> without_gil;
    if (farm.options().serial || tasks.job.inputs.size() > detail::smallest_borrowed)
        without_gil.emplace();
    return (farm.*start)(std::move(tasks.job), std::move(tasks.keys));
}

void define_tickets(py::module_& module) {
    module.attr("RESULT") = outcome::result;
    module.attr("FAILURE") = outcome::failure;
    module.attr("UNFINISHED") = outcome::unfinished;
    py::class_<detail::Ticket, TicketPtr>(module, "Ticket")
        .def_readonly("task", &detail::Ticket::first_task)
        .def("outcome", &outcome_of)
        .def(
            "has_started",
            [](const detail::Ticket& ticket) {
                const auto master = ticket.master.lock();
                if (!master) return true;
                const auto lock = master->lock();
                return !ticket.job || ticket.job->answered() || master->has_started(ticket);
            },
            Short())
        .def(
            "cancel",
            [](detail::Ticket& ticket, bool even_if_started) {
                const auto master = ticket.master.lock();
                return master && master->cancel(ticket, even_if_started);
            },
            Short());
    py::class_<MapResults>(module, "MapResults")
        .def("take", &MapResults::take)
        .def("give_up", &MapResults::give_up, Short());
}

void define_tasks(py::module_& module) {
    py::class_<TaskOptions>(module, "TaskOptions").def(py::init<int, double, std::uint64_t, int>());
    py::class_<Parcel>(module, "Parcel")
        .def_static("of_function",
                    [](py::handle parts) { return seal_parcel(Tag::function, parts); })
        .def_static("of_buffer", &parcel_of_buffer)
        .def_static("of_value", [](py::handle parts) { return seal_parcel(Tag::shared, parts); });
    py::class_<Tasks>(module, "Tasks")
        .def(py::init<const py::list&, bool, const py::object&>())
        .def("key_of_first", [](const Tasks& tasks) { return tasks.keys.arguments.at(0); })
        .def("set_function", &Tasks::set_function)
        .def("refer_to",
             [](Tasks& tasks, const Parcel& value) { tasks.job.shared.push_back(value.bytes); })
        .def("refer_to", [](Tasks& tasks, const TicketPtr& future) {
            tasks.job.shared.push_back(detail::seal({{}, {{.future = future}}}));
        });
    module.def("add_step",
               [](std::string name) { return index_of(add_interpreted_step(std::move(name))); });
    module.def("load_item", [](const py::bytes& item, const py::object& load) {
        return load_item(BufferView(item.ptr()).bytes(), load);
    });
}

}  // namespace

void define_calls(py::module_& module) {
    define_tickets(module);
    define_tasks(module);
    py::class_<HostedFarm>(module, "Farm")
        .def(py::init([](Options options, std::string preamble, std::vector<std::string> program) {
            const LibrarysFloats floats;
            const py::gil_scoped_release without_gil;
            return std::make_unique<HostedFarm>(std::move(options), std::move(preamble),
                                                std::move(program));
        }))
        .def_property_readonly("options", &HostedFarm::options)
        .def_property_readonly("run_folder",
                               [](const HostedFarm& farm) { return py::bytes(farm.run_folder()); })
        .def_property_readonly("workers", &HostedFarm::workers)
        .def("start", &HostedFarm::start, Long())
        .def("has_worker_within", &HostedFarm::has_worker_within, Long())
        .def("submit", [](HostedFarm& farm,
                          Tasks& tasks) { return start_tasks(farm, tasks, &HostedFarm::submit); })
        .def("start_map",
             [](HostedFarm& farm, Tasks& tasks) {
                 return std::make_unique<MapResults>(
                     start_tasks(farm, tasks, &HostedFarm::start_map));
             })
        .def("take_ended", &HostedFarm::take_ended, Long())
        .def("take_messages",
             [](HostedFarm& farm) {
                 const std::vector<std::string> messages = farm.take_messages();
                 return std::vector<py::bytes>(messages.begin(), messages.end());
             })
        .def("give_up_maps", &HostedFarm::give_up_maps, Short())
        .def("stop", &HostedFarm::stop)
        .def("drain", &HostedFarm::drain)
        .def("has_stopped", &HostedFarm::has_stopped)
        .def("is_done_within", &HostedFarm::is_done_within, Long())
        .def("close", [](HostedFarm& farm) {
            std::string trouble;
            {
                const LibrarysFloats floats;
                const py::gil_scoped_release without_gil;
                trouble = farm.close();
            }
            return py::bytes(trouble);
        });
    module.def("requeue_if_due", &requeue_if_due, Long());
}

}  // namespace gruppetto::python
