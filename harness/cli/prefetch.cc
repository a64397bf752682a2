#include "harness/cli/prefetch.h"

#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "harness/base/files.h"

namespace crosswire {

Prefetch::Job::Job(const Build& build, int devices) : name(build.name) {
  const EnvironmentChoice& choice = build.options.environment;
  Command command{{fs::read_symlink("/proc/self/exe"), "env", "prepare",
                   "--devices=" + choice.provider, "--count=" + std::to_string(devices)}};
  command.arguments.push_back(choice.python.empty() ? "--torch=" + choice.torch
                                                    : "--python=" + choice.python);
  if (!choice.index.empty()) command.arguments.push_back("--index=" + choice.index);
  command.descriptors[STDOUT_FILENO] = STDERR_FILENO;
  command.group = watchdog.group();
  pid = spawn(command);
  // It takes only the time that the command leaves.
  constexpr int kLowest = 19;
  setpriority(PRIO_PROCESS, static_cast<id_t>(pid), kLowest);
}

Prefetch::Job::~Job() {
  kill(pid, SIGTERM);
  TEMP_FAILURE_RETRY(waitpid(pid, nullptr, 0));
}

void Prefetch::keep_only(const std::vector<const Build*>& builds) {
  jobs_.remove_if(
      [&](const Job& job) { return std::ranges::count(builds, job.name, &Build::name) == 0; });
}

void Prefetch::start(const Build& build) {
  // With one job, the user asked for one thing at a time.
  if (build.options.run.jobs > 1 && std::ranges::count(jobs_, build.name, &Job::name) == 0) {
    jobs_.emplace_back(build, devices_);
  }
}

}  // namespace crosswire
