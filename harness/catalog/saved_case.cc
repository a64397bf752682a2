#include "harness/catalog/saved_case.h"

#include <fmt/format.h>

#include <regex>
#include <sstream>

#include "harness/base/errors.h"
#include "harness/base/text.h"
#include "harness/catalog/script_block.h"
#include "harness/catalog/toml.h"

namespace crosswire {
namespace {

template <class Node>
Node& child_of(toml::table& table, std::string_view key) {
  return *table.emplace<Node>(key).first->second.template as<Node>();
}

void set_list(toml::table& table, std::string_view key, const std::vector<std::string>& items) {
  toml::array list;
  list.insert(list.end(), items.begin(), items.end());
  table.erase(key);
  if (!items.empty()) table.insert(key, list);
}

toml::table known_entry(const KnownFailure& known) {
  toml::table signature{{"message", known.signature.message}};
  if (!known.signature.finding.empty()) signature.insert("finding", known.signature.finding);
  if (!known.signature.layer.empty()) signature.insert("layer", known.signature.layer);
  signature.is_inline(true);
  return toml::table{{"versions", known.affects.versions.text()}, {"signature", signature}};
}

void add_to(toml::table& ours, const Header& additions) {
  ours.emplace<std::string>("summary", additions.summary);
  if (additions.as_check) ours.insert_or_assign("as_check", true);
  if (additions.devices != kMinDevices) ours.insert_or_assign("devices", additions.devices);
  if (additions.nodes > 1) ours.insert_or_assign("nodes", additions.nodes);
  set_list(ours, "args", additions.arguments);
  set_list(ours, "allow_kernels", additions.allowed_kernels);
  for (const auto& [name, value] : additions.environment) {
    child_of<toml::table>(ours, "env").insert_or_assign(name, value);
  }
  for (const KnownFailure& known : additions.known) {
    child_of<toml::array>(ours, "known").push_back(known_entry(known));
  }
}

std::string as_comment(const toml::table& document) {
  std::ostringstream stream;
  stream << toml::toml_formatter(document, toml::format_flags::allow_unicode_strings);
  const std::string text = stream.str();
  std::string comment = "# /// script\n";
  for (const std::string_view line : split(trim(text), '\n')) {
    comment += line.empty() ? "#\n" : fmt::format("# {}\n", line);
  }
  return comment + "# ///\n";
}

}  // namespace

std::filesystem::path file_for_id(const std::string& id) {
  static const std::regex kId("[A-Za-z0-9][A-Za-z0-9-]*(/[A-Za-z0-9][A-Za-z0-9-]*)*");
  if (id.size() > 200 || !std::regex_match(id, kId)) {
    throw UsageError(fmt::format(
        "--save takes an id of letters, digits, - and /, such as mine/stale-graph, not {}",
        shell_quote(id)));
  }
  return replace_all(id, "-", "_") + ".py";
}

KnownFailure known_from(const std::string& torch_version, Signature signature) {
  std::string release = torch_version.substr(0, torch_version.find_first_not_of("0123456789."));
  release.resize(release.find_last_not_of('.') + 1);
  return {{"torch", VersionRange(">=" + release)}, std::move(signature)};
}

std::string with_case_header(std::string_view script, const Header& additions) {
  toml::table document =
      has_script_block(script) ? toml::parse(script_block(script, "#")) : toml::table();
  add_to(child_of<toml::table>(child_of<toml::table>(document, "tool"), "crosswire"), additions);
  return replace_script_block(script, as_comment(document));
}

}  // namespace crosswire
