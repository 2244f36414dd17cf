// Keeps the program's floating-point environment (its traps, flags and rounding) apart from the
// library's. The library compares NaNs, which would spring the program's traps or raise its flags.
#pragma once

#include <cfenv>
#include <utility>

namespace gruppetto {

enum class FloatsOf { library, program };

// Gives this thread that environment for the length of a scope. Scopes nest, and a change that the
// program makes is kept for its next turn. A new thread starts with its creator's present
// environment; a forked process also knows the program's.
class FloatEnvironment {
public:
    explicit FloatEnvironment(FloatsOf owner) : earlier_(switch_to(owner)) {}
    ~FloatEnvironment() { switch_to(earlier_); }
    FloatEnvironment(const FloatEnvironment&) = delete;
    FloatEnvironment& operator=(const FloatEnvironment&) = delete;

private:
    static FloatsOf switch_to(FloatsOf owner) {
        thread_local FloatsOf present = FloatsOf::program;
        thread_local std::fenv_t programs;
        if (owner == present) return owner;
        if (owner == FloatsOf::library) std::fegetenv(&programs);
        std::fesetenv(owner == FloatsOf::library ? FE_DFL_ENV : &programs);
        return std::exchange(present, owner);
    }

    FloatsOf earlier_;
};

}  // namespace gruppetto
