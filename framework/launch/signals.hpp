// The signals that stop, drain or pause a run.
#pragma once

#include <sys/types.h>

#include "base/file.hpp"
#include "base/seconds.hpp"
#include "runtime/master.hpp"

namespace gruppetto {

// For a master or an agent: notes these signals in the flags that it returns, and does no more.
Interruptions& handle_signals();
// As if the signal had come.
void note_signal(int signal);

// A signalfd for the signals that stop or drain a run, and for SIGCHLD. With `job_control` it has
// SIGTSTP too. Only the calling thread may read it.
Fd watch_signals(bool job_control);

// For a forked child, which must not pass signals to its parent's thread. They stay blocked.
void forget_watched_signals();

// Stops this process as SIGTSTP would, and also the descendants of `root`, which Ctrl-Z does not
// reach. With a `root` of 0 only this process stops. Returns once all have been continued.
void pause_with_descendants_of(pid_t root);
// Keeps the descendants of `root` stopped until `wait` returns.
void pause_descendants_during(pid_t root, const std::function<void()>& wait);

// Has the kernel continue this process after `delay`, should a signal have stopped it by then.
// Each call replaces the one before, and `never` cancels it.
void continue_this_process_after(Seconds delay);

}  // namespace gruppetto
