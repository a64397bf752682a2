// Fetches and builds the releases that a command is about to need, while it works on another.
#pragma once

#include <list>
#include <string>
#include <vector>

#include "harness/base/watchdog.h"
#include "harness/cli/range.h"

namespace crosswire {

// Each build has a process of its own, so a wrong guess is stopped at once. The cache's locks make
// the command wait for one that is under way.
class Prefetch {
 public:
  explicit Prefetch(int devices) : devices_(devices) {}

  // Stops what is under way for any other build.
  void keep_only(const std::vector<const Build*>& builds);

  void start(const Build& build);

 private:
  struct Job {
    Job(const Build& build, int devices);
    Job(const Job&) = delete;
    Job& operator=(const Job&) = delete;
    ~Job();

    std::string name;
    Watchdog watchdog{"kill -TERM 0"};
    pid_t pid = 0;
  };

  int devices_;
  std::list<Job> jobs_;
};

}  // namespace crosswire
