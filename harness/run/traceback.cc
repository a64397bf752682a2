#include "harness/run/traceback.h"

#include <fmt/format.h>

#include "harness/base/text.h"

namespace crosswire {
namespace {

std::string frame_prefix(const std::string& file) {
  return fmt::format("  File \"{}\", line ", file);
}

}  // namespace

std::string root_error(const std::string& type, const std::string& message) {
  const size_t quoted = message.rfind("Traceback (most recent call last):\n");
  if (quoted != message.npos) {
    // The frames are indented, and the error is the first line that is not.
    for (size_t end = quoted; (end = message.find('\n', end)) != message.npos;) {
      const std::string_view rest = std::string_view(message).substr(++end);
      if (!rest.empty() && rest[0] != ' ' && rest[0] != '\n') return std::string(trim(rest));
    }
  }
  return trim(message).empty() ? type : fmt::format("{}: {}", type, trim(message));
}

std::string last_location_in(std::string_view traceback, const std::string& file) {
  const std::string prefix = frame_prefix(file);
  const size_t frame = traceback.rfind(prefix);
  if (frame == traceback.npos) return {};
  const std::string_view rest = traceback.substr(frame + prefix.size());
  return fmt::format("{}:{}", file, rest.substr(0, rest.find_first_not_of("0123456789")));
}

bool was_raised_in(std::string_view traceback, const std::string& file) {
  const size_t frame = traceback.rfind("  File \"");
  return frame != traceback.npos && traceback.substr(frame).starts_with(frame_prefix(file));
}

bool failed_to_import(std::string_view traceback, const std::string& file) {
  const size_t frame = traceback.rfind(frame_prefix(file));
  if (frame == traceback.npos) return false;
  const auto lines = split(traceback.substr(frame), '\n');
  if (lines.size() < 3) return false;
  const std::string_view statement = trim(lines[1]);
  const std::string_view innermost = traceback.substr(traceback.rfind("  File \""));
  return (statement.starts_with("import ") || statement.starts_with("from ")) &&
         contains(split(innermost, '\n')[0], "-packages/");
}

}  // namespace crosswire
