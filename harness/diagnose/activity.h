#pragma once

#include <set>

#include "harness/diagnose/events.h"

namespace crosswire {

// What a script exercised, in all of its processes.
struct Activity {
  bool exercised_cuda = false;
  std::set<int> devices;  // By the index that each process knows them under.
  size_t graphs = 0;

  std::vector<std::string> device_names() const;
};

Activity activity_in(const Events& events);

}  // namespace crosswire
