#pragma once

#include <pybind11/pybind11.h>

#include <string>

namespace crosswire::probes {

// "file:line" of this thread's innermost Python frame that is not PyTorch's, Triton's, the standard
// library's or ours. Empty if there is none. The caller holds the GIL.
std::string call_site();

struct Caller {
  std::string location;  // As call_site() gives it.
  std::string call;      // The Python function that it called, if it called one. Below a
                         // compiled function it is the innermost, which says more.
};

// From a thread's innermost frame, or None.
Caller caller_of(pybind11::object frame);

}  // namespace crosswire::probes
