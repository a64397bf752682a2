#include "harness/base/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "harness/base/files.h"
#include "harness/base/text.h"
#include "harness/base/watchdog.h"

namespace crosswire {
namespace {

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& string : strings) pointers.push_back(string.data());
  pointers.push_back(nullptr);
  return pointers;
}

bool is_program(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

}  // namespace

Variables inherited_variables() {
  Variables variables;
  for (char** entry = environ; *entry; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    if (equals != text.npos) variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return variables;
}

void prepend_to_list(std::string& list, const std::filesystem::path& entry) {
  list = list.empty() ? entry.string() : entry.string() + ':' + list;
}

std::optional<fs::path> find_program(const std::string& name, const std::string& search_path) {
  const bool is_path = contains(name, "/");
  for (const std::string_view folder : split(is_path ? std::string_view() : search_path, ':')) {
    const fs::path candidate = fs::path(folder) / name;
    if (is_program(candidate)) return fs::absolute(candidate).lexically_normal();
  }
  return std::nullopt;
}

std::optional<fs::path> find_program(const std::string& name) {
  return find_program(name, inherited_variables()["PATH"]);
}

pid_t spawn(const Command& command) {
  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> variables;
  variables.reserve(command.variables.size());
  for (const auto& [name, value] : command.variables) {
    variables.push_back(std::string(name).append("=").append(value));
  }

  // Copies above every target, so that no dup2 overwrites a later one's source.
  std::vector<Fd> sources;
  sources.reserve(command.descriptors.size());
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const auto& [theirs, ours] : command.descriptors) {
    sources.emplace_back(fcntl(ours, F_DUPFD_CLOEXEC, 10));
    posix_spawn_file_actions_adddup2(&actions, sources.back().get(), theirs);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, command.group ? POSIX_SPAWN_SETPGROUP : 0);
  posix_spawnattr_setpgroup(&attributes, command.group.value_or(kOwnGroup));

  pid_t pid = 0;
  const int error =
      posix_spawn(&pid, arguments.at(0).c_str(), &actions, &attributes,
                  null_terminated(arguments).data(), null_terminated(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0)
    throw std::system_error(error, std::generic_category(), "cannot run " + arguments[0]);
  return pid;
}

int wait_for(pid_t pid) {
  int status = 0;
  checked(TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)), "waitpid");
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

Captured run_and_capture(Command command, Capture capture) {
  std::array<int, 2> ends = {};
  checked(pipe2(ends.data(), O_CLOEXEC), "pipe");
  const Fd read_end(ends[0]);
  Fd write_end(ends[1]);
  const Fd nothing(checked(open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null"));
  command.descriptors = {{STDIN_FILENO, nothing.get()}, {STDOUT_FILENO, write_end.get()}};
  if (capture == Capture::kOutputAndErrors) command.descriptors[STDERR_FILENO] = write_end.get();
  // Ninja gives each compiler a group of its own, and passes this signal on.
  const Watchdog watchdog("kill -TERM 0");
  command.group = watchdog.group();
  const pid_t pid = spawn(command);
  write_end.close();
  std::string output = read_all(read_end, "cannot read the output of " + command.arguments[0]);
  return {wait_for(pid), std::move(output)};
}

}  // namespace crosswire
