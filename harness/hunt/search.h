// Runs trials, groups their failures by cause, and shrinks one of each group.
#pragma once

#include <functional>
#include <string>

#include "harness/hunt/trial.h"
#include "harness/report/result.h"

namespace crosswire::hunt {

struct Group {
  std::string cause;
  Trial smallest;
  size_t trials = 0;
};

struct Summary {
  size_t passed = 0;
  size_t failed = 0;
  size_t unrelated = 0;                    // They fail on one device too.
  std::map<std::string, size_t> unjudged;  // By the reason.
  std::vector<Group> groups;
};

struct Search {
  // With the index of the second device. Several threads call it at once.
  std::function<Result(const Trial&, int)> execute;
  std::function<void(const std::string&)> progress;
  int jobs = 1;
};

// The result does not depend on `jobs`. After an interrupt it has the groups found so far.
Summary search(const std::vector<Trial>& trials, const Search& how);

}  // namespace crosswire::hunt
