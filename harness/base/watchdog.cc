#include "harness/base/watchdog.h"

#include <fcntl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "harness/base/process.h"

namespace crosswire {

Watchdog::Watchdog(const std::string& command, const std::string& argument) {
  std::array<int, 2> ends = {};
  checked(pipe2(ends.data(), O_CLOEXEC), "pipe");
  const Fd read_end(ends[0]);
  lifeline_ = Fd(ends[1]);
  // It holds none of our streams, whose readers would wait for it.
  const Fd nothing(checked(open("/dev/null", O_WRONLY | O_CLOEXEC), "open /dev/null"));
  pid_ = spawn({{"/bin/sh", "-c", "read -r _; " + command, "crosswire-watchdog", argument},
                inherited_variables(),
                {{STDIN_FILENO, read_end.get()},
                 {STDOUT_FILENO, nothing.get()},
                 {STDERR_FILENO, nothing.get()}},
                kOwnGroup});
}

Watchdog::~Watchdog() {
  kill(pid_, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
}

}  // namespace crosswire
