#include "runner.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <gruppetto/detail/arrays.hpp>

#include "base/file.hpp"
#include "base/process.hpp"
#include "base/shell.hpp"
#include "kernels/kernel_table.hpp"
#include "kernels/running_task.hpp"

namespace gruppetto::python {
namespace {

using detail::RunningTask;

// Cheaper than pybind11's, which would show beside a short task.
class HoldingGil {
public:
    HoldingGil() = default;
    HoldingGil(const HoldingGil&) = delete;
    HoldingGil& operator=(const HoldingGil&) = delete;
    ~HoldingGil() { PyGILState_Release(state_); }

private:
    PyGILState_STATE state_ = PyGILState_Ensure();
};

// A shared argument on the node's own pages. The arrays of a value from `share` lie in it.
class NodePages {
public:
    explicit NodePages(std::string_view bytes) {
        const std::size_t offset = reinterpret_cast<std::uintptr_t>(bytes.data()) %
                                   static_cast<std::size_t>(getpagesize());
        length_ = offset + bytes.size();
        pages_ = mmap(nullptr, length_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (pages_ == MAP_FAILED) throw_errno("cannot map a shared value");
        char* const start = static_cast<char*>(pages_) + offset;
        detail::map_array(start, bytes, 0, bytes.size());
        bytes_ = {start, bytes.size()};
    }
    NodePages(const NodePages&) = delete;
    NodePages& operator=(const NodePages&) = delete;
    ~NodePages() { munmap(pages_, length_); }

    std::string_view bytes() const { return bytes_; }

private:
    void* pages_ = nullptr;
    std::size_t length_ = 0;
    std::string_view bytes_;
};

// A job's first shared argument is its function. The others are the futures, shared values and
// large arrays that its pickles refer to. Each is unpickled when it is first wanted, as that is
// some task's failure.
struct SharedItem {
    std::string copy;
    std::shared_ptr<NodePages> pages;  // in its place, if it is large or from `share`
    py::object loaded;  // a `Call` or a shared value; of the rest, each task gets a copy
    py::object function, load, load_arguments, dump;  // of the `Call`

    std::string_view bytes() const { return pages ? pages->bytes() : copy; }
};

bool is_from_share(std::string_view item) {
    return item.starts_with(static_cast<char>(Tag::shared));
}

SharedItem& item_in(const std::shared_ptr<const void>& shared) {
    return *const_cast<SharedItem*>(static_cast<const SharedItem*>(shared.get()));
}

const detail::SharedValues* running_job = nullptr;
const SharedItem* last_call = nullptr;
bool is_child_of_task = false;

py::object runner_function(const char* name) {
    return py::module_::import("gruppetto._runner").attr(name);
}

std::shared_ptr<const void> keep_shared(std::size_t /*index*/, std::string_view bytes) {
    const std::shared_ptr<SharedItem> item(new SharedItem, [](SharedItem* unwanted) {
        const HoldingGil gil;
        delete unwanted;
    });
    if (is_from_share(bytes) || bytes.size() >= detail::smallest_borrowed) {
        item->pages = std::make_shared<NodePages>(bytes);
    } else {
        item->copy = bytes;
    }
    return item;
}

py::object load_reference(std::size_t index, const py::object& load) {
    SharedItem& item = item_in(running_job->at(index + 1));
    if (!is_from_share(item.bytes())) return load_item(item.bytes(), load);
    if (item.loaded) return item.loaded;
    const py::memoryview whole(py::cast(item.pages));
    py::list parts;
    for (const std::string_view part : parts_of(item.pages->bytes())) {
        const Py_ssize_t start = part.data() - item.pages->bytes().data();
        parts.append(whole[py::slice(start, start + static_cast<Py_ssize_t>(part.size()), 1)]);
    }
    return item.loaded = load(parts);
}

void load_function(SharedItem& item) {
    last_call = nullptr;  // even if it fails, it may have changed some classes
    item.loaded = load_item(item.bytes(), runner_function("Call"));
    item.load = item.loaded.attr("load");
    item.load_arguments = item.loaded.attr("load_arguments");
    item.dump = item.loaded.attr("dump");
    item.function = item.loaded.attr("function");
}

// `call` is None if the task has not got as far as its function.
[[noreturn]] void fail(py::error_already_set& error, const py::object& call) {
    if (error.trace()) PyException_SetTraceback(error.value().ptr(), error.trace().ptr());
    const py::tuple failure = runner_function("describe_failure")(error.value(), call);
    std::string payload;
    append_parts(payload, Tag::pickled, failure[1]);
    if (payload.size() > detail::largest_item) payload.clear();
    throw KernelFailure(failure[0].cast<std::string>(), std::move(payload));
}

// A process that a task has forked must not answer for it. For SystemExit, printing is exiting.
[[noreturn]] void end_child_of_task(py::error_already_set& error) {
    error.restore();
    PyErr_Print();
    _exit(1);
}

// The input is a tuple of arguments, or a list of such a tuple and the keywords.
void call_function(std::string_view input, std::any& /*last_input*/,
                   const detail::SharedValues& shared, Task& /*task*/, std::string& result) {
    const HoldingGil gil;
    running_job = &shared;
    SharedItem& call = item_in(shared.front());
    bool was_called = false;
    try {
        if (!call.function) load_function(call);
        if (std::exchange(last_call, &call) != &call) call.loaded.attr("take_turn")();
        const py::object arguments = load_item(input, call.load_arguments);
        was_called = true;
        PyObject* const all = arguments.ptr();
        const py::object value =
            checked(PyTuple_Check(all) ? PyObject_Call(call.function.ptr(), all, nullptr)
                                       : PyObject_Call(call.function.ptr(), PyList_GET_ITEM(all, 0),
                                                       PyList_GET_ITEM(all, 1)));
        if (is_child_of_task) _exit(0);
        append_item(result, value, call.dump);
    } catch (py::error_already_set& error) {
        if (is_child_of_task) end_child_of_task(error);
        fail(error, was_called ? call.loaded : py::none());
    }
}

// Runners are forked from the node's interpreter, by code that knows nothing of Python.
void start_runner(std::string_view preamble) {
    PyOS_BeforeFork();
    PyOS_AfterFork_Child();
    reuse_large_buffers();
    pthread_atfork(nullptr, nullptr, [] { is_child_of_task = true; });
    {
        py::list environment;
        for (const std::string& entry : current_environment()) environment.append(py::bytes(entry));
        runner_function("start")(py::bytes(preamble.data(), preamble.size()), environment);
    }
    PyEval_SaveThread();  // so that threads which tasks start can run between tasks
}

Task& running_task(const char* call) {
    if (RunningTask::task == nullptr)
        throw std::runtime_error(std::string("gruppetto.") + call + "() is only for a task");
    return *RunningTask::task;
}

void checkpoint(const py::object& state) {
    if (!RunningTask::wants_state()) return;
    RunningTask::offer(
        [](std::string& bytes, const void* value) {
            append_item(bytes, *static_cast<const py::object*>(value),
                        item_in(running_job->front()).dump);
        },
        &state);
}

py::object restore(const py::object& otherwise) {
    const auto state = RunningTask::task != nullptr ? RunningTask::restored_state() : std::nullopt;
    return state ? load_item(*state, item_in(running_job->front()).load) : otherwise;
}

py::bytes fill_in_out_folder(const std::string& command) {
    const ShellTemplate text(command, out_placeholder);
    if (!text.has_placeholder()) return command;
    const std::string folder = running_task("shell").output_dir();
    return text.fill({folder});
}

}  // namespace

void define_runner(py::module_& module) {
    use_interpreter({{"python", {}, {}, &keep_shared, &call_function}, &start_runner});

    py::class_<NodePages, std::shared_ptr<NodePages>>(module, "NodePages", py::buffer_protocol())
        .def_buffer([](const NodePages& pages) {
            return py::buffer_info(reinterpret_cast<const std::uint8_t*>(pages.bytes().data()),
                                   static_cast<Py_ssize_t>(pages.bytes().size()));
        });
    module.def("load_reference", &load_reference);
    module.def("checkpoint", &checkpoint);
    module.def("restore", &restore);
    module.def("fill_in_out_folder", &fill_in_out_folder);
    module.def("progress", [](double done, double total) {
        if (RunningTask::task != nullptr) RunningTask::task->progress(done, total);
    });
    module.def("tick", [](std::uint64_t count) {
        if (RunningTask::task != nullptr) RunningTask::task->tick(count);
    });
    module.def("cancelled",
               [] { return RunningTask::task != nullptr && RunningTask::task->cancelled(); });
    module.def("task", [] { return running_task("shell").id(); });
    module.def("seed", [] { return running_task("seed").seed(); });
    module.def("worker", [] { return running_task("worker").worker(); });
    module.def("output_dir",
               [] { return py::bytes(running_task("output_dir").output_dir().native()); });
}

}  // namespace gruppetto::python
