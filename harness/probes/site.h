#pragma once

#include <string>

namespace crosswire::probes {

// A line of the user's code. It is small, as each live storage has one.
struct Site {
  const std::string* file = nullptr;  // Never freed. Null if there is no such line.
  int line = 0;

  std::string str() const { return file ? *file + ':' + std::to_string(line) : std::string(); }
};

}  // namespace crosswire::probes
