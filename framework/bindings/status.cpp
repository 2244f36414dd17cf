#include "bindings/status.hpp"

#include <array>
#include <cstdio>
#include <gruppetto/result.hpp>

#include "base/errors.hpp"

namespace gruppetto {
namespace {

// A fixed buffer, because the error may be that memory has run out.
thread_local std::array<char, 4096> latest_error{};

int note_error(int status, const char* words) {
    std::snprintf(latest_error.data(), latest_error.size(), "%s", words);
    return status;
}

}  // namespace

int status_of_current_exception() noexcept {
    try {
        throw;
    } catch (const TaskError& error) {
        return note_error(GRUPPETTO_TASK_FAILED, error.what());
    } catch (const RunStopped& error) {
        return note_error(GRUPPETTO_RUN_STOPPED, error.what());
    } catch (const UsageError& error) {
        return note_error(GRUPPETTO_BAD_CALL, error.what());
    } catch (const std::exception& error) {
        return note_error(GRUPPETTO_INTERNAL_ERROR, error.what());
    } catch (...) {
        return note_error(GRUPPETTO_INTERNAL_ERROR, "an unknown error");
    }
}

}  // namespace gruppetto

const char* gruppetto_error() {
    return gruppetto::latest_error.data();
}
