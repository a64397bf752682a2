#include "harness/base/interrupt.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <csignal>
#include <cstdio>

#include "fixtures/common/fd.h"

namespace crosswire {
namespace {

std::atomic<int> noted_signal = 0;
int wake_up = -1;  // Never read, so that it wakes every thread.

extern "C" void note_signal(int signal) {
  const int saved = errno;
  noted_signal = signal;
  eventfd_write(wake_up, 1);  // NOLINT(bugprone-signal-handler): it is write(2).
  errno = saved;
}

void handle_interrupts(void (*handler)(int)) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    if (std::signal(signal, handler) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

}  // namespace

void defer_interrupts() {
  if (wake_up < 0) wake_up = checked(eventfd(0, EFD_CLOEXEC), "eventfd");
  handle_interrupts(note_signal);
}

int pending_interrupt() { return noted_signal; }

bool wait_until_readable(int fd, double seconds) {
  const auto limit = static_cast<int>(std::min<double>(seconds * 1000, INT_MAX));
  std::array<pollfd, 2> watched = {{{fd, POLLIN, 0}, {wake_up, POLLIN, 0}}};
  checked(TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), limit)), "poll");
  return watched[0].revents != 0;
}

void deliver_interrupt() {
  handle_interrupts(SIG_DFL);
  if (const int signal = noted_signal) {
    std::fflush(nullptr);
    std::raise(signal);
  }
}

}  // namespace crosswire
