#include "crosswire/gp/scatter_cache.h"

#include <c10/core/GradMode.h>

#include "crosswire/comm.h"
#include "crosswire/plain_tensors.h"
#include "crosswire/seams.h"
#include "crosswire/streams.h"

namespace crosswire::detail {

Tensors ScatterCache::send(const at::Tensor& tensor, const DeviceList& devices) const {
  if (form_ == Form::kRows) return scatter(tensor, devices, -2);
  Tensors copies;
  for (Tensors& copy : broadcast({tensor}, devices)) copies.push_back(std::move(copy[0]));
  return copies;
}

Tensors ScatterCache::get(const at::Tensor& tensor, const DeviceList& devices) {
  // A cached part would carry an earlier call's history.
  if (!is_ordinary(tensor) || (tensor.requires_grad() && c10::GradMode::is_enabled())) {
    return send(tensor, devices);
  }
  const std::scoped_lock lock(mutex_);
  if (!last_seen_.defined() || last_seen_.device() != tensor.device() ||
      last_seen_.dtype() != tensor.dtype() ||
      last_seen_.is_inference() != c10::InferenceMode::is_enabled() || !last_seen_.equal(tensor)) {
    last_seen_ = tensor.clone();
    ++changes_;
    // Later calls may compare or send it on any stream.
    if (!tensor.is_cpu() && rules().makes(Wait::kForPoints))
      current_stream(tensor.device()).synchronize();
  }
  std::vector<c10::StreamId> streams(static_cast<size_t>(device_count()));
  for (const Device& device : DeviceList::all())
    streams[device.index()] = current_stream(device).id();

  Key circumstances;
  circumstances.add("argument", form_ == Form::kRows ? "x1" : "x2")
      .add("the contents", c10::str("state ", changes_))
      .add("the shards", devices.str())
      .add("the streams", c10::Join(", ", streams));
  Key key = rules().key_for(kScatterCache, circumstances);
  const bool hit = !parts_.empty() && key == key_;
  if (!hit) {
    parts_ = send(last_seen_, devices);
    key_ = std::move(key);
  }
  if (Observer* watcher = observer()) watcher->cache_used(kScatterCache, key_, hit, circumstances);
  return parts_;
}

}  // namespace crosswire::detail
