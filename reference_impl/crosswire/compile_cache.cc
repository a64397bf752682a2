#include "crosswire/compile_cache.h"

#include <torch/version.h>

#include "crosswire/compiler/look_up.h"

namespace crosswire {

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
  found.executable =
      detail::look_up(executables_, kExecutableCache, circumstances, [&](const Key& key) {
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
  return detail::look_up(artifacts_, kArtifactCache, circumstances, [&](const Key& key) {
    std::optional<std::string> code = disk_ ? disk_->load(key) : std::nullopt;
    found.read_from_disk = code.has_value();
    found.compiled = !code;
    if (!code) code = backend.compile(graph, architectures);
    if (found.compiled && disk_) disk_->store(key, *code);
    return std::make_shared<const Artifact>(Artifact{key, std::move(graph), std::move(*code)});
  });
}

}  // namespace crosswire
