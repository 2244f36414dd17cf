#include "record/hdf5/hdf5_values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "record/hdf5/value_columns.hpp"

namespace gruppetto::hdf5 {
namespace {

// The first two are GCC's names of a lambda and of its function, and the others Clang's.
bool is_lambda(std::string_view kernel) {
    const std::string_view name = kernel.substr(0, kernel.rfind('#'));
    return name.starts_with("<lambda closure object>") || name.ends_with(">::_FUN") ||
           name == "{}" || name.ends_with(")::__invoke");
}

// To HDF5 a slash is a path's separator, and a dot the group itself.
std::string group_name_for(std::string_view kernel, std::set<std::string>& taken) {
    std::string name = is_lambda(kernel) ? "lambda" : printable(kernel, 1000);
    std::ranges::replace(name, '/', '_');
    if (name.empty() || name == ".") name = "_";
    std::string unused = name;
    for (int use = 2; !taken.insert(unused).second; ++use) unused = fmt::format("{}~{}", name, use);
    return unused;
}

// Those that have rows. Unlike the journal's order, this one is the same in every run.
std::map<TaskNumber, const KeptKernel*> by_first_task(const std::vector<KeptKernel>& kernels) {
    std::map<TaskNumber, const KeptKernel*> sorted;
    for (const KeptKernel& kernel : kernels) {
        std::set<TaskNumber> firsts;
        for (const auto* batches : {&kernel.with_result, &kernel.without_result}) {
            if (!batches->empty()) firsts.insert(batches->front().tasks.first);
        }
        if (!firsts.empty()) sorted[*firsts.begin()] = &kernel;
    }
    return sorted;
}

void write_rows(hid_t group, const KeptValues& values, const KeptKernel& kernel, bool with_result) {
    const ValueLayout nothing;
    const auto inputs = make_column(kernel.input.layout ? *kernel.input.layout : nothing);
    const auto results =
        make_column(with_result && kernel.result.layout ? *kernel.result.layout : nothing);
    const std::vector<KeptBatch>& batches =
        with_result ? kernel.with_result : kernel.without_result;

    hsize_t rows = 0;
    values.visit(kernel, batches, [&](TaskNumber, std::string_view input, std::string_view result) {
        ++rows;
        inputs->survey(input, 1);
        results->survey(result, 1);
    });
    Array tasks({group, "task"}, H5Tcopy(H5T_NATIVE_INT64), {rows});
    inputs->create({group, "input"}, {rows});
    results->create({group, "result"}, {rows});
    values.visit(kernel, batches,
                 [&](TaskNumber task, std::string_view input, std::string_view result) {
                     tasks.add_integer(task);
                     inputs->add(input, 1);
                     results->add(result, 1);
                 });
}

}  // namespace

void write_values(const File& file, const KeptValues& values) {
    if (values.kernels().empty()) return;
    const Id all = create_group({file.get(), "values"});
    std::set<std::string> names;
    for (const auto& [first_task, kernel] : by_first_task(values.kernels())) {
        const Id group = create_group({all.get(), group_name_for(kernel->name, names)});
        write_text_attribute(group.get(), "kernel", kernel->name);
        write_rows(group.get(), values, *kernel, true);
        if (kernel->without_result.empty()) continue;
        write_rows(create_group({group.get(), "without_result"}).get(), values, *kernel, false);
    }
}

}  // namespace gruppetto::hdf5
