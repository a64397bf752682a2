#include "harness/catalog/header.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <regex>

#include "harness/base/text.h"
#include "harness/catalog/toml.h"
#include "harness/diagnose/diagnose.h"

namespace crosswire {
namespace {

using Names = std::initializer_list<std::string_view>;

[[noreturn]] void refuse(const toml::node& at, const std::string& cause) {
  throw HeaderError(std::max<size_t>(at.source().begin.line, 1), cause);
}

const toml::table& as_table(const toml::node& node, std::string_view name, Names keys) {
  if (!node.is_table()) refuse(node, fmt::format("`{}` must be a table", name));
  for (const auto& [key, value] : *node.as_table()) {
    if (std::ranges::find(keys, key.str()) == keys.end()) {
      refuse(value, fmt::format("unknown key `{}` in `{}`; its keys are {}", key.str(), name,
                                fmt::join(keys, ", ")));
    }
  }
  return *node.as_table();
}

std::string as_string(const toml::node& node, std::string_view name) {
  if (!node.is_string()) refuse(node, fmt::format("`{}` must be a string, in quotes", name));
  return node.as_string()->get();
}

const toml::node& required(const toml::table& table, std::string_view key) {
  if (!table.contains(key)) refuse(table, fmt::format("`{}` is missing", key));
  return *table.get(key);
}

std::string required_text(const toml::table& table, std::string_view key) {
  std::string text = as_string(required(table, key), key);
  if (trim(text).empty()) refuse(*table.get(key), fmt::format("`{}` is empty", key));
  return text;
}

template <class Read>
auto read_list(const toml::table& table, std::string_view key, const Read& read) {
  std::vector<decltype(read(table))> items;
  if (const toml::node* list = table.get(key)) {
    if (!list->is_array()) refuse(*list, fmt::format("`{}` must be a list", key));
    for (const toml::node& item : *list->as_array()) items.push_back(read(item));
  }
  return items;
}

VersionRange to_range(const toml::node& at, std::string_view text) {
  try {
    return VersionRange(text);
  } catch (const std::invalid_argument& error) {
    refuse(at, error.what());
  }
}

VersionRange optional_range(const toml::table& table, std::string_view key) {
  const toml::node* node = table.get(key);
  return node ? to_range(*node, as_string(*node, key)) : VersionRange();
}

std::string normalised_package(std::string name) {
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  return std::regex_replace(name, std::regex("[-_.]+"), "-");
}

Requirement read_dependency(const toml::node& node) {
  static const std::regex kRequirement(R"( *(\w[\w.-]*) *(?:\[[^\]]*\])? *\(?([^;@()]*)\)? *)");
  const std::string text = as_string(node, "dependencies");
  std::smatch parts;
  if (text.size() > 200 || !std::regex_match(text, parts, kRequirement)) {
    refuse(node, fmt::format("cannot read the dependency \"{}\"; write a name and an optional "
                             "version range, with no marker or URL",
                             text));
  }
  return {normalised_package(parts[1]), to_range(node, parts.str(2))};
}

template <class Choices>
std::string as_choice(const toml::node& node, std::string_view name, const Choices& choices) {
  std::string choice = as_string(node, name);
  if (std::ranges::find(choices, choice) == choices.end()) {
    refuse(node,
           fmt::format("unknown {} \"{}\"; use one of {}", name, choice, fmt::join(choices, ", ")));
  }
  return choice;
}

template <class Choices>
std::string optional_choice(const toml::table& table, std::string_view key,
                            const Choices& choices) {
  return table.contains(key) ? as_choice(*table.get(key), key, choices) : "";
}

std::vector<std::string_view> finding_names() {
  std::vector<std::string_view> names;
  std::ranges::transform(finding_kinds(), std::back_inserter(names), &FindingKind::name);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

Need read_need(const toml::node& node) {
  std::vector<std::string_view> keys;
  std::ranges::transform(kCapabilities, std::back_inserter(keys), &CapabilityName::key);
  const auto position = std::ranges::find(keys, as_choice(node, "capability", keys)) - keys.begin();
  return {static_cast<Capability>(position), std::string(kCapabilities.at(position).purpose)};
}

Signature read_signature(const toml::table& owner) {
  const auto& table =
      as_table(required(owner, "signature"), "signature", {"message", "finding", "layer"});
  Signature signature{required_text(table, "message"),
                      optional_choice(table, "finding", finding_names()),
                      optional_choice(table, "layer", kCacheLayers)};
  if (!signature.layer.empty() && signature.finding != kCacheKeyCollision) {
    refuse(table, fmt::format("`layer` goes with finding = \"{}\"", kCacheKeyCollision));
  }
  return signature;
}

KnownFailure read_known(const toml::node& node) {
  const auto& table = as_table(node, "known", {"package", "versions", "signature", "intended"});
  const std::string package = table.contains("package") ? required_text(table, "package") : "torch";
  const std::string intended = table.contains("intended") ? required_text(table, "intended") : "";
  // A design belongs to no range of releases.
  if (intended.empty()) required_text(table, "versions");
  return {{normalised_package(package), optional_range(table, "versions")},
          read_signature(table),
          intended};
}

Fault read_fault(const toml::node& node) {
  const auto& table = as_table(node, "faults", {"name", "versions", "signature"});
  return {required_text(table, "name"), optional_range(table, "versions"), read_signature(table)};
}

std::map<std::string, std::string> read_environment(const toml::node& node) {
  if (!node.is_table()) refuse(node, "`env` must be a table");
  std::map<std::string, std::string> environment;
  for (const auto& [key, value] : *node.as_table()) {
    const std::string name(key.str());
    const std::string text = as_string(value, "env." + name);
    if (name.empty() || contains(name, "=") || (name + text).find('\0') != std::string::npos) {
      refuse(value, fmt::format("\"{}\" cannot be put in an environment", name));
    }
    // These would switch off the provider, the probes, the private caches or the assertions.
    if (name.starts_with("CROSSWIRE_") || name == "PYTHONPATH" || name == "PYTHONOPTIMIZE" ||
        name == "TMPDIR" || name == "TORCHINDUCTOR_CACHE_DIR" || name == "TRITON_CACHE_DIR") {
      refuse(value, fmt::format("a case cannot set {}: crosswire controls it", name));
    }
    environment[name] = text;
  }
  return environment;
}

void read_limits(const toml::table& table, Header& header) {
  const auto read_count = [&](std::string_view key, int least, int most, int& count) {
    const toml::node* node = table.get(key);
    if (!node) return;
    const int64_t given = node->value_exact<int64_t>().value_or(0);
    if (given < least || given > most) {
      refuse(*node, fmt::format("`{}` must be a whole number from {} to {}", key, least, most));
    }
    count = static_cast<int>(given);
  };
  read_count("nodes", 1, kMaxNodes, header.nodes);
  read_count("ranks", 2, kMaxDevices * header.nodes, header.ranks);
  if (header.ranks % header.nodes != 0) {
    refuse(*table.get("ranks"), "`ranks` must be a multiple of `nodes`");
  }
  header.devices = std::max(kMinDevices, header.ranks / header.nodes);
  read_count("devices", kMinDevices, kMaxDevices, header.devices);
  if (const toml::node* node = table.get("timeout")) {
    const double seconds = node->is_number() ? node->value_or(0.0) : 0.0;
    if (!(seconds > 0)) refuse(*node, "`timeout` must be a positive number of seconds");
    header.timeout_seconds = seconds;
  }
}

toml::table parse_toml(const std::string& text) {
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw HeaderError(error.source().begin.line, std::string(error.description()));
  }
}

std::vector<std::string> read_texts(const toml::table& table, std::string_view key) {
  return read_list(table, key, [&](const toml::node& item) {
    std::string text = as_string(item, key);
    if (text.find('\0') != text.npos) refuse(item, fmt::format("`{}` cannot hold a NUL", key));
    return text;
  });
}

void read_our_table(const toml::node& ours, Header& header) {
  const auto& table = as_table(
      ours, "tool.crosswire",
      {"summary", "links", "devices", "ranks", "nodes", "needs", "real_cuda", "allow_kernels",
       "allow_findings", "timeout", "env", "known", "faults", "as_check", "args"});
  header.summary = required_text(table, "summary");
  header.links = read_texts(table, "links");
  read_limits(table, header);
  header.needs = read_list(table, "needs", read_need);
  if (header.nodes > 1) header.needs.push_back({Capability::kNodes, "several nodes"});
  if (table.contains("real_cuda")) {
    header.needs.push_back({Capability::kRealCuda, required_text(table, "real_cuda")});
  }
  header.allowed_findings = read_list(table, "allow_findings", [](const toml::node& item) {
    return as_choice(item, "finding", finding_names());
  });
  header.allowed_kernels = read_texts(table, "allow_kernels");
  if (const toml::node* node = table.get("env")) header.environment = read_environment(*node);
  header.known = read_list(table, "known", read_known);
  header.faults = read_list(table, "faults", read_fault);
  if (const toml::node* node = table.get("as_check")) {
    if (!node->is_boolean()) refuse(*node, "`as_check` must be true or false");
    header.as_check = node->value_or(false);
  }
  header.arguments = read_texts(table, "args");
  if (table.contains("args") && !header.as_check) {
    refuse(*table.get("args"), "`args` goes with as_check = true");
  }
}

Header read_document(const toml::table& document, bool is_case) {
  as_table(document, "script", {"requires-python", "dependencies", "tool"});
  if (const toml::table* tools = document["tool"].as_table()) {
    for (const auto& [name, table] : *tools) {
      if (name != "crosswire" && normalised_package(std::string(name.str())) == "crosswire") {
        refuse(table,
               fmt::format("write [tool.crosswire] in lower case, not [tool.{}]", name.str()));
      }
    }
  }
  Header header;
  if (const toml::node* ours = document.at_path("tool.crosswire").node()) {
    read_our_table(*ours, header);
  } else if (is_case) {
    refuse(document, "the header has no [tool.crosswire] table");
  }
  header.python_versions = optional_range(document, "requires-python");
  header.requirements = read_texts(document, "dependencies");
  for (size_t i = 0; i < header.requirements.size(); ++i) {
    try {
      header.dependencies.push_back(read_dependency(*document["dependencies"][i].node()));
    } catch (const HeaderError&) {
      // A script that was not written for crosswire may have any that pip reads.
      if (is_case && !header.as_check) throw;
    }
  }
  return header;
}

}  // namespace

Header parse_header(std::string_view script, Language language) {
  const bool is_cpp = language == Language::kCpp;
  const toml::table document = parse_toml(script_block(script, is_cpp ? "//" : "#"));
  Header header = read_document(document, /*is_case=*/true);
  if (is_cpp && header.as_check) {
    refuse(*document.at_path("tool.crosswire.as_check").node(), "`as_check` is for Python");
  }
  for (const std::string key : {"ranks", "nodes"}) {
    const toml::node* node = document.at_path("tool.crosswire." + key).node();
    if (is_cpp && node) refuse(*node, fmt::format("`{}` is for Python", key));
  }
  return header;
}

Header parse_script_header(std::string_view script) {
  if (!has_script_block(script)) return Header();
  return read_document(parse_toml(script_block(script, "#")), /*is_case=*/false);
}

}  // namespace crosswire
