// gruppetto._native. Nothing in it is public; _native.pyi has its types.
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>
#include <unistd.h>

#include <gruppetto/options.hpp>

#include "base/errors.hpp"
#include "base/hash.hpp"
#include "calls.hpp"
#include "digest.hpp"
#include "party_leader.hpp"
#include "probes/program_files.hpp"
#include "runner.hpp"
#include "tasks/attributes.hpp"
#include "tasks/command_steps.hpp"

namespace gruppetto::python {
namespace {

void define_options(py::module_& module) {
    py::class_<Options>(module, "Options")
        .def(py::init())
        .def_readwrite("workers", &Options::workers)
        .def_readwrite("cpus_per_task", &Options::cpus_per_task)
        .def_readwrite("gpus_per_task", &Options::gpus_per_task)
        .def_readwrite("out", &Options::out)
        .def_readwrite("overwrite", &Options::overwrite)
        .def_readwrite("resume", &Options::resume)
        .def_readwrite("policy", &Options::policy)
        .def_readwrite("idempotent", &Options::idempotent)
        .def_readwrite("retries", &Options::retries)
        .def_readwrite("fail_fast", &Options::fail_fast)
        .def_readwrite("timeout", &Options::timeout)
        .def_readwrite("walltime", &Options::walltime)
        .def_readwrite("requeue", &Options::requeue)
        .def_readwrite("workdir", &Options::workdir)
        .def_readwrite("keep_order", &Options::keep_order)
        .def_readwrite("quiet", &Options::quiet)
        .def_readwrite("joblog", &Options::joblog)
        .def_readwrite("progress_regex", &Options::progress_regex)
        .def_readwrite("progress_total", &Options::progress_total)
        .def_readwrite("history", &Options::history)
        .def_readwrite("serial", &Options::serial)
        .def_readwrite("journal_limit", &Options::journal_limit)
        .def_readwrite("journal_results", &Options::journal_results)
        .def_readwrite("seed", &Options::seed)
        .def_readwrite("exclude", &Options::exclude)
        .def_readwrite("interface", &Options::interface)
        .def_readwrite("lost_after", &Options::lost_after)
        .def_readwrite("idle_watts", &Options::idle_watts)
        .def_readwrite("peak_watts", &Options::peak_watts)
        .def_readwrite("inject", &Options::inject);
}

// A message may hold a path that is no UTF-8.
void raise_as(py::handle type, const std::exception& error) {
    PyErr_SetObject(type.ptr(), checked(PyUnicode_DecodeFSDefault(error.what())).ptr());
}

void translate(std::exception_ptr thrown) {
    try {
        std::rethrow_exception(std::move(thrown));
    } catch (const UsageError& error) {
        raise_as(PyExc_ValueError, error);
    } catch (const RunStopped& error) {
        raise_as(py::module_::import("gruppetto._errors").attr("RunStopped"), error);
    }
}

std::uint64_t digest_of_programs(const std::string& command, const std::filesystem::path& workdir,
                                 const std::string& search_path) {
    std::uint64_t hash = hash_bytes(workdir.native());
    for (const ProgramFile& file : command_program_files({command}, workdir, search_path))
        hash = hash_bytes(encode(file), hash);
    return hash;
}

}  // namespace

PYBIND11_MODULE(_native, module) {
    module.attr("version") = GRUPPETTO_VERSION;
    py::register_local_exception_translator(&translate);
    define_options(module);
    define_calls(module);
    define_runner(module);
    module.def("digest", &digest);
    module.def("digest_of_programs", &digest_of_programs);
    module.def("program_of",
               [](const std::string& command) { return py::bytes(program_of(command)); });
    module.def("parse_memory", [](const std::string& text) { return parse_memory(text); });
    // Its children are forks of this interpreter, and none may return into it.
    module.def("serve_as_node_or_leader", [] { _exit(serve_as_node_or_leader()); });
}

}  // namespace gruppetto::python
