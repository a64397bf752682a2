#pragma once

#include <string>

#include "harness/hunt/trial.h"

namespace crosswire::hunt {

// A script that compares the compiled program with the eager one. With `second` at 0 it keeps to
// one device, and so is a control.
std::string script_for(const Trial& trial, int second = 1);

// Such as "a CPU input, in a new process".
std::string describe(const Trial& trial);

}  // namespace crosswire::hunt
