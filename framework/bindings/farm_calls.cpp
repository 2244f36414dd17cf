// The C interface's calls for a program's main.
#include "bindings/current_farm.hpp"
#include "bindings/fortran_support.hpp"
#include "bindings/status.hpp"

int gruppetto_detail_register(const char* name, gruppetto_kernel kernel,
                              gruppetto::KernelAdapter adapter) {
    return gruppetto::status_of([&] {
        gruppetto::require_stage(gruppetto::FarmStage::before_start, "gruppetto_register");
        gruppetto::register_untyped(name == nullptr ? "" : name, kernel, adapter);
    });
}

int gruppetto_register(const char* name, gruppetto_kernel kernel) {
    return gruppetto_detail_register(name, kernel, nullptr);
}

int gruppetto_start(const char* options, int (*init)()) {
    using namespace gruppetto;
    return status_of([&] {
        require_stage(FarmStage::before_start, "gruppetto_start");
        start_own_farm(options_from(options, init, "gruppetto_start"));
    });
}

int gruppetto_map(gruppetto_kernel kernel, size_t count, const void* inputs, size_t input_size,
                  void* results, size_t result_size, const void* shared, size_t shared_size,
                  int* statuses) {
    using namespace gruppetto;
    const UntypedMap map{.kernel = kernel,
                         .count = count,
                         .inputs = static_cast<const char*>(inputs),
                         .input_size = input_size,
                         .results = static_cast<char*>(results),
                         .result_size = result_size,
                         .shared = static_cast<const char*>(shared),
                         .shared_size = shared_size,
                         .statuses = statuses};
    return status_of([&] {
        const auto& runtime = current_runtime("gruppetto_map");
        const detail::Answers answers = runtime->run({make_job(map)});
        store_answers(answers, map);
        if (!answers.errors.empty()) throw TaskError(answers.errors.begin()->second);
    });
}

int gruppetto_finish() {
    using namespace gruppetto;
    return status_of([] {
        require_stage(FarmStage::started, "gruppetto_finish");
        finish_own_farm();
    });
}
