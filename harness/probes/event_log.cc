#include "harness/probes/event_log.h"

#include <fcntl.h>

#include "harness/base/fd.h"

namespace crosswire::probes {

void emit(const char* event, nlohmann::json fields) {
  const char* path = std::getenv("CROSSWIRE_EVENTS");
  if (!path || *path == '\0') return;
  fields["event"] = event;
  fields["pid"] = getpid();
  const std::string line =
      fields.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
  // One append is never interleaved.
  const Fd log(checked(open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600), path));
  checked(write(log.get(), line.data(), line.size()), path);
}

}  // namespace crosswire::probes
