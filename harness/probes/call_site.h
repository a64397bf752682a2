#pragma once

#include <string>

namespace crosswire::probes {

// "file:line" of this thread's innermost Python frame that is not PyTorch's, the standard
// library's or ours. Empty if there is none. The caller holds the GIL.
std::string call_site();

}  // namespace crosswire::probes
