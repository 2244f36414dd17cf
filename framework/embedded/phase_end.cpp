#include "embedded/phase_end.hpp"

#include <gruppetto/mpi.hpp>

namespace gruppetto {

PhaseEnd PhaseEnd::of(const std::exception_ptr& error) {
    if (!error) return {};
    try {
        std::rethrow_exception(error);
    } catch (const std::invalid_argument& bad) {
        return {Kind::bad_argument, bad.what()};
    } catch (const RunStopped& stop) {
        return {Kind::stopped, stop.what()};
    } catch (const TaskError& failure) {
        return {Kind::task_error, failure.cause(), static_cast<std::int64_t>(failure.task())};
    } catch (const PhaseStatus& returned) {
        return {Kind::status, returned.what(), returned.status};
    } catch (const std::exception& other) {
        return {Kind::other, other.what()};
    } catch (...) {
        return {Kind::other, "the phase has thrown something that is no std::exception"};
    }
}

void PhaseEnd::throw_if_failed() const {
    switch (kind) {
        case Kind::success:
            return;
        case Kind::bad_argument:
            throw std::invalid_argument(words);
        case Kind::stopped:
            throw RunStopped(words);
        case Kind::task_error:
            throw TaskError(static_cast<std::uint64_t>(number), words);
        case Kind::status:
            throw PhaseStatus(static_cast<int>(number), words);
        case Kind::other:
            throw std::runtime_error(words);
    }
}

}  // namespace gruppetto
