#include "crosswire/compile_cache.h"

#include <torch/version.h>

#include "crosswire/seams.h"

namespace crosswire {
namespace {

template <class Entry, class Make>
std::shared_ptr<const Entry> look_up(std::map<std::string, std::weak_ptr<const Entry>>& entries,
                                     std::string_view cache, const Key& circumstances,
                                     const Make& make) {
  const Key key = rules().key_for(cache, circumstances);
  std::erase_if(entries, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<const Entry>& slot = entries[key.digest()];
  std::shared_ptr<const Entry> entry = slot.lock();
  const bool hit = entry != nullptr;
  if (!hit) slot = entry = make(key);
  if (Observer* watcher = observer()) watcher->cache_used(cache, key, hit, circumstances);
  return entry;
}

}  // namespace

const std::shared_ptr<CompileCache>& CompileCache::global() {
  static const auto instance = std::make_shared<CompileCache>();
  return instance;
}

CompileCache::Found CompileCache::find_or_make(Graph graph, const Binding& binding,
                                               const std::shared_ptr<const Backend>& backend) {
  const std::scoped_lock lock(mutex_);
  Found found;
  const auto artifact = artifact_for(std::move(graph), binding, *backend, found);
  Key circumstances;
  circumstances.add("artifact", artifact->key.digest());
  for (size_t role = 0; role < binding.size(); ++role) {
    circumstances.add(artifact->graph.roles.at(role).name(), binding[role].str());
  }
  found.executable = look_up(executables_, kExecutableCache, circumstances, [&](const Key& key) {
    found.bound = true;
    return std::make_shared<const Executable>(
        Executable{key, binding, backend, artifact, backend->load(artifact, binding)});
  });
  return found;
}

std::shared_ptr<const Artifact> CompileCache::artifact_for(Graph graph, const Binding& binding,
                                                           const Backend& backend, Found& found) {
  Key circumstances;
  circumstances.add("back end", backend.name()).add("torch", TORCH_VERSION);
  std::vector<std::string> architectures;
  for (size_t role = 0; role < binding.size(); ++role) {
    circumstances.add("the architecture of " + graph.roles[role].name(),
                      architectures.emplace_back(backend.architecture(binding[role])));
  }
  graph.describe(circumstances);
  return look_up(artifacts_, kArtifactCache, circumstances, [&](const Key& key) {
    std::optional<std::string> code = disk_ ? disk_->load(key) : std::nullopt;
    found.read_from_disk = code.has_value();
    found.compiled = !code;
    if (!code) code = backend.compile(graph, architectures);
    if (found.compiled && disk_) disk_->store(key, *code);
    return std::make_shared<const Artifact>(Artifact{key, std::move(graph), std::move(*code)});
  });
}

}  // namespace crosswire
