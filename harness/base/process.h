#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace crosswire {

using Variables = std::map<std::string, std::string>;

Variables inherited_variables();

// For a list such as PATH.
void prepend_to_list(std::string& list, const std::filesystem::path& entry);

// Searches `search_path` unless the name has a slash. Symbolic links are kept: a virtual
// environment's python is one.
std::optional<std::filesystem::path> find_program(const std::string& name,
                                                  const std::string& search_path);
std::optional<std::filesystem::path> find_program(const std::string& name);

inline constexpr pid_t kOwnGroup = 0;

struct Command {
  std::vector<std::string> arguments;  // The first is a path.
  Variables variables = inherited_variables();
  std::map<int, int> descriptors = {};  // The child's number, and ours that it gets.
  std::optional<pid_t> group = {};      // The process group that it joins, if not ours.
};

pid_t spawn(const Command& command);

// The exit status, or 128 plus the signal, as a shell gives it.
int wait_for(pid_t pid);

struct Captured {
  int status = 0;
  std::string output;
};

enum class Capture : char { kOutput, kOutputAndErrors };

// The command and its children end if this process does.
Captured run_and_capture(Command command, Capture capture);

}  // namespace crosswire
