#pragma once

#include <sys/types.h>

#include <string>

#include "fixtures/common/fd.h"

namespace crosswire {

// Runs a shell command if this process dies, even by SIGKILL, before the watchdog is dropped.
class Watchdog {
 public:
  // `argument` is the command's $1.
  explicit Watchdog(const std::string& command, const std::string& argument = "");
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  // It leads a process group, which the command can signal as 0.
  pid_t group() const { return pid_; }

 private:
  Fd lifeline_;
  pid_t pid_ = 0;
};

}  // namespace crosswire
