#pragma once

#include <pybind11/pybind11.h>

#include <string>

#include "harness/probes/site.h"

namespace crosswire::probes {

// This thread's innermost Python frame that is not PyTorch's, Triton's, the standard
// library's or ours. Empty if there is none. The caller holds the GIL.
Site call_site();

struct Caller {
  std::string location;  // "file:line", of call_site().
  std::string call;      // The Python function that it called, if it called one. Below a
                         // compiled function it is the innermost, which says more.
};

// From a thread's innermost frame, or None.
Caller caller_of(pybind11::object frame);

}  // namespace crosswire::probes
