// Each verb takes the arguments after its name and returns the exit code.
#pragma once

#include "launch/command_line.hpp"

namespace gruppetto {

int policies_verb(const Arguments& arguments);
int run_verb(const Arguments& arguments);
int submit_verb(const Arguments& arguments);
int add_verb(const Arguments& arguments);
int redo_verb(const Arguments& arguments);
int cancel_verb(const Arguments& arguments);
int close_verb(const Arguments& arguments);
int join_verb(const Arguments& arguments);
int wait_verb(const Arguments& arguments);
int doctor_verb(const Arguments& arguments);
int status_verb(const Arguments& arguments);
int explain_verb(const Arguments& arguments);
int output_verb(const Arguments& arguments);
int report_verb(const Arguments& arguments);
int simulate_verb(const Arguments& arguments);
int train_verb(const Arguments& arguments);

}  // namespace gruppetto
