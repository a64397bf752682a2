// Reads a log into events.
#pragma once

#include <stdexcept>
#include <string_view>
#include <vector>

#include "fixtures/common/events.h"

namespace crosswire {

using events::Event;
using Events = std::vector<Event>;

struct LogError : std::runtime_error {
  using runtime_error::runtime_error;
};

// Both throw LogError, which names the event and the field.
Event parse_event(std::string_view line);
// A last line with no end is dropped, as its process was killed while it wrote.
Events parse_log(std::string_view log);

}  // namespace crosswire
