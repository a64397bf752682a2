#include "harness/catalog/catalog.h"

#include <fmt/format.h>
#include <fnmatch.h>
#include <strings.h>

#include <algorithm>

#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/suggestion.h"
#include "harness/base/text.h"
#include "harness/catalog/header.h"
#include "harness/provision/folders.h"

namespace crosswire {
namespace {

std::string read_case(const fs::path& path) {
  // Opening a pipe would wait for ever.
  if (fs::is_other(path))
    throw std::system_error(EINVAL, std::generic_category(),
                            path.string() + " is not a regular file");
  return read_file(path, kMaxScriptMebibytes);
}

bool has_extension(const fs::path& path, const char* extension) {
  return strcasecmp(path.extension().c_str(), extension) == 0;
}

// Other C++ files may lie beside cases, such as the source of an extension that one builds.
bool is_cpp_case(const fs::path& path) {
  if (!has_extension(path, ".cc")) return false;
  try {
    std::string text = read_case(path);
    std::erase(text, '\0');  // So that UTF-16 is refused, not passed over.
    return contains(text, "// /// script") || contains(text, "[tool.crosswire");
  } catch (const std::system_error&) {
    return true;
  }
}

Case load_case(const fs::path& path, const fs::path& folder) {
  Case loaded;
  loaded.id = replace_all(path.lexically_relative(folder).replace_extension(), "_", "-");
  loaded.path = path;
  if (path.extension() == ".cc") loaded.language = Language::kCpp;
  if (path.extension() != ".py" && path.extension() != ".cc") {
    loaded.defect =
        fmt::format("{}: a case's name must end in .py or .cc, in lower case", path.string());
    return loaded;
  }
  try {
    loaded.header = parse_header(read_case(path), loaded.language);
  } catch (const HeaderError& error) {
    loaded.defect = fmt::format("{}:{}: {}", path.string(), error.line, error.what());
  } catch (const std::system_error& error) {
    loaded.defect = error.what();
  }
  return loaded;
}

void add_folder(const fs::path& given, std::map<std::string, Case>& cases) {
  if (!fs::is_directory(given)) {
    throw UsageError(fmt::format("the case folder {} is not a folder", given.string()));
  }
  const fs::path folder = fs::canonical(given);
  for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    const std::string name = entry->path().filename();
    if (name.starts_with('_') || name.starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (!entry->is_directory() &&
               (has_extension(name, ".py") || is_cpp_case(entry->path()))) {
      const Case found = load_case(entry->path(), folder);
      const Case& kept = cases.try_emplace(found.id, found).first->second;
      if (kept.path != found.path) {
        throw UsageError(fmt::format("{} and {} both have the id {}; rename one",
                                     kept.path.string(), found.path.string(), found.id));
      }
    }
  }
}

bool selects(const std::string& pattern, const std::string& id) {
  return id == pattern || id.starts_with(pattern.ends_with('/') ? pattern : pattern + '/') ||
         fnmatch(pattern.c_str(), id.c_str(), 0) == 0;
}

std::string advice_for(const std::string& pattern, const std::vector<Case>& cases) {
  std::vector<std::string> names;
  for (const Case& one : cases) names.push_back(one.id.substr(0, one.id.find('/')));
  for (const Case& one : cases) names.push_back(one.id);
  const std::string as_id = replace_all(pattern, "_", "-");
  // A path holds its folder's name too.
  if (contains(pattern, "/"))
    std::erase_if(names, [](const std::string& name) { return !contains(name, "/"); });
  const std::string guess = suggestion(as_id, names);
  return (guess.empty() ? ";" : guess) + " `crosswire list` shows their ids";
}

}  // namespace

std::vector<Case> find_cases(const std::vector<fs::path>& folders) {
  std::map<std::string, Case> by_id;
  for (const fs::path& folder : folders) add_folder(folder, by_id);
  std::vector<Case> cases;
  cases.reserve(by_id.size());
  for (auto& [id, found] : by_id) cases.push_back(std::move(found));
  return cases;
}

bool is_from_the_field(const Case& one) {
  return one.id.starts_with("field/") &&
         one.path.parent_path() == fs::weakly_canonical(source_root() / "cases/field");
}

std::vector<Case> select_cases(const std::vector<Case>& cases,
                               const std::vector<std::string>& patterns) {
  if (patterns.empty()) return cases;
  for (const std::string& pattern : patterns) {
    if (std::ranges::none_of(cases, [&](const Case& one) { return selects(pattern, one.id); })) {
      throw UsageError(
          fmt::format("no case matches {}{}", shell_quote(pattern), advice_for(pattern, cases)));
    }
  }
  std::vector<Case> selected;
  std::ranges::copy_if(cases, std::back_inserter(selected), [&](const Case& one) {
    return std::ranges::any_of(patterns,
                               [&](const auto& pattern) { return selects(pattern, one.id); });
  });
  return selected;
}

}  // namespace crosswire
