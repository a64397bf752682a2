#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "crosswire/backend.h"
#include "crosswire/disk_cache.h"

namespace crosswire {

// An artifact, bound to devices.
struct Executable {
  Key key;
  Binding binding;
  std::shared_ptr<const Backend> backend;  // Outlives the program that it loaded.
  std::shared_ptr<const Artifact> artifact;
  std::unique_ptr<Program> program;
};

// Two levels. An artifact is keyed on its graph and on each role's architecture, so like devices
// share it. An executable is keyed on the artifact and on each role's device, so no two devices
// do. Both stay in memory while a compiled function uses them. Artifacts may also go to disk.
class CompileCache {
 public:
  CompileCache() = default;
  explicit CompileCache(DiskCache disk) : disk_(std::move(disk)) {}

  // The one that functions share by default. It has no disk.
  static const std::shared_ptr<CompileCache>& global();

  struct Found {
    std::shared_ptr<const Executable> executable;
    bool compiled = false;
    bool read_from_disk = false;
    bool bound = false;
  };
  Found find_or_make(Graph graph, const Binding& binding,
                     const std::shared_ptr<const Backend>& backend);

 private:
  std::shared_ptr<const Artifact> artifact_for(Graph graph, const Binding& binding,
                                               const Backend& backend, Found& found);

  std::optional<DiskCache> disk_;
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<const Artifact>> artifacts_;
  std::map<std::string, std::weak_ptr<const Executable>> executables_;
};

}  // namespace crosswire
