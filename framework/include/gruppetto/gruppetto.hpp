// Gruppetto: a task farm for MPI clusters that does not wait for its slowest worker.
#pragma once

#include <gruppetto/farm.hpp>
#include <gruppetto/future.hpp>
#include <gruppetto/options.hpp>
#include <gruppetto/result.hpp>
#include <gruppetto/task.hpp>
