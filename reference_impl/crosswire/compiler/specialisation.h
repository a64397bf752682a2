#pragma once

#include <atomic>

#include "crosswire/compile_cache.h"
#include "crosswire/guard.h"

namespace crosswire::detail {

// What to do for the calls that pass some guards. Once published only `eager` changes, so calls
// walk the list with no lock.
struct Specialisation {
  explicit Specialisation(Guards conditions) : guards(std::move(conditions)) {}

  Guards guards;
  Binding traced_on;
  std::shared_ptr<const Executable> executable;
  mutable std::atomic<bool> eager = false;
  std::atomic<const Specialisation*> next = nullptr;
};

}  // namespace crosswire::detail
