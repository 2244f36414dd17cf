#include "learning/boosting.hpp"

#include "base/errors.hpp"

#ifdef GRUPPETTO_XGBOOST

#include <dlfcn.h>
#include <fmt/format.h>
#include <sched.h>
#include <xgboost/c_api.h>

#include "model/usage.hpp"
#include "survey.hpp"

namespace gruppetto::learning {
namespace {

void* open_xgboost() {
    // Under OMP_PROC_BIND, OpenMP binds the thread that loads it, and its children would inherit
    // that.
    cpu_set_t cpus;
    const bool has_cpus = sched_getaffinity(0, sizeof cpus, &cpus) == 0;
    void* library = nullptr;
    for (const char* name : {GRUPPETTO_XGBOOST, "libxgboost.so.0", "libxgboost.so"}) {
        if (library == nullptr) library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    }
    if (has_cpus) sched_setaffinity(0, sizeof cpus, &cpus);
    if (library != nullptr) return library;
    throw UsageError(fmt::format("policy nurd needs XGBoost (Debian: libxgboost0): {}", dlerror()));
}

struct Symbol {
    void* address;

    template <class Function>
    operator Function*() const {
        return reinterpret_cast<Function*>(address);
    }
};

struct Xgboost {
    Symbol find(const char* name) const {
        void* function = dlsym(library, name);
        if (function == nullptr) throw UsageError(fmt::format("this XGBoost lacks {}", name));
        return {function};
    }

    void check(int status) const {
        if (status != 0) throw std::runtime_error(fmt::format("XGBoost: {}", last_error()));
    }

    void* library = open_xgboost();
    decltype(&XGBGetLastError) last_error = find("XGBGetLastError");
    decltype(&XGDMatrixCreateFromMat_omp) make_matrix = find("XGDMatrixCreateFromMat_omp");
    decltype(&XGDMatrixSetFloatInfo) set_column = find("XGDMatrixSetFloatInfo");
    decltype(&XGDMatrixFree) free_matrix = find("XGDMatrixFree");
    decltype(&XGBoosterCreate) make_booster = find("XGBoosterCreate");
    decltype(&XGBoosterSetParam) set_parameter = find("XGBoosterSetParam");
    decltype(&XGBoosterUpdateOneIter) add_tree = find("XGBoosterUpdateOneIter");
    decltype(&XGBoosterPredict) predict = find("XGBoosterPredict");
    decltype(&XGBoosterFree) free_booster = find("XGBoosterFree");
    // Needed because some of XGBoost's loops ignore nthread. Null if it was built without OpenMP.
    void (*set_threads)(int) = reinterpret_cast<void (*)(int)>(dlsym(library,
                                                                     "omp_set_num_threads"));
};

const Xgboost& xgboost() {
    static const Xgboost loaded;
    return loaded;
}

std::shared_ptr<void> matrix_of(const std::vector<Values>& rows) {
    const Xgboost& api = xgboost();
    if (api.set_threads != nullptr) api.set_threads(1);
    std::vector<float> cells;
    for (const Values& row : rows) cells.insert(cells.end(), row.begin(), row.end());
    DMatrixHandle matrix = nullptr;
    api.check(
        api.make_matrix(cells.data(), rows.size(), rows.front().size(), unmeasured, &matrix, 1));
    return {matrix, api.free_matrix};
}

}  // namespace

bool built_with_xgboost() {
    return true;
}

void load_xgboost() {
    xgboost();
}

BoostedTrees::BoostedTrees(const std::vector<Values>& rows, const Values& targets, int trees) {
    const Xgboost& api = xgboost();
    const std::shared_ptr<void> matrix = matrix_of(rows);
    DMatrixHandle data = matrix.get();
    const std::vector<float> labels(targets.begin(), targets.end());
    api.check(api.set_column(data, "label", labels.data(), labels.size()));
    BoosterHandle booster = nullptr;
    api.check(api.make_booster(&data, 1, &booster));
    booster_.reset(booster, api.free_booster);
    const std::string start = fmt::format("{}", static_cast<float>(mean_of(targets)));
    for (const auto& [name, value] : {std::pair("nthread", "1"),
                                      {"verbosity", "0"},
                                      {"max_depth", "3"},
                                      {"eta", "0.1"},
                                      {"tree_method", "exact"},
                                      {"base_score", start.c_str()}}) {
        api.check(api.set_parameter(booster, name, value));
    }
    for (int tree = 0; tree < trees; ++tree) api.check(api.add_tree(booster, tree, data));
}

Values BoostedTrees::predict(const std::vector<Values>& rows) const {
    bst_ulong count = 0;
    const float* predictions = nullptr;
    const std::shared_ptr<void> matrix = matrix_of(rows);
    xgboost().check(xgboost().predict(booster_.get(), matrix.get(), 0, 0, 0, &count, &predictions));
    return {predictions, predictions + count};
}

}  // namespace gruppetto::learning

#else

namespace gruppetto::learning {

bool built_with_xgboost() {
    return false;
}

void load_xgboost() {
    throw UsageError(
        "policy nurd needs XGBoost, and this Gruppetto was built without it (Debian: "
        "libxgboost-dev)");
}

BoostedTrees::BoostedTrees(const std::vector<Values>& /*rows*/, const Values& /*targets*/,
                           int /*trees*/) {
    load_xgboost();
}

Values BoostedTrees::predict(const std::vector<Values>& /*rows*/) const {
    load_xgboost();
    return {};
}

}  // namespace gruppetto::learning

#endif
