#pragma once

#include <string>

namespace crosswire::detail::gpu {

// Such as "13.0".
std::string nvrtc_version();

// Machine code for an architecture such as "sm_90". Throws c10::Error, with NVRTC's log.
std::string compile_source(const std::string& source, const std::string& architecture);

}  // namespace crosswire::detail::gpu
