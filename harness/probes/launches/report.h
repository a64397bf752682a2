// The launch probe's events. None of these throws, since their callers are C.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace crosswire::probes {

std::string demangled(const char* symbol);

struct Crossing {
  const char* through;  // "memory", "module" or "stream".
  int device;
  int owner;
  std::optional<size_t> parameter = {};
};

// Once for each kernel and crossing.
void report_crossing(const std::string& kernel, const Crossing& crossing, bool failed) noexcept;

// Once for each device.
void report_context(int device) noexcept;
void report_use(int device) noexcept;

void report_peer_access(int device, int peer, const void* caller) noexcept;

}  // namespace crosswire::probes
