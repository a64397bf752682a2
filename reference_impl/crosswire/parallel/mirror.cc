#include "crosswire/parallel/mirror.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>
#include <c10/core/GradMode.h>

#include <algorithm>
#include <unordered_map>

#include "crosswire/parallel/buckets.h"
#include "crosswire/plain_tensors.h"
#include "crosswire/seams.h"
#include "crosswire/streams.h"

namespace crosswire::detail {
namespace {

// Vectorised kernels and Inductor's need it, and copy or slow down without.
constexpr int64_t kAlignmentBytes = 16;

// Autocast would round the pieces of a transfer.
constexpr Modes kCopyModes{.grad = false};

}  // namespace

Mirror::Shape::Shape(const at::Tensor& tensor)
    : requires_grad(tensor.requires_grad()), grad_fn(tensor.grad_fn().get()) {
  if (is_plain(tensor)) alias = untracked_alias(tensor, tensor.sizes(), tensor.strides());
}

bool Mirror::Shape::fits(const at::Tensor& tensor) const {
  if (requires_grad != tensor.requires_grad() || grad_fn != tensor.grad_fn().get()) return false;
  if (!alias.defined()) return !is_plain(tensor);
  return tensor.is_alias_of(alias) && tensor.storage_offset() == alias.storage_offset() &&
         tensor.dtype() == alias.dtype() && tensor.sizes() == alias.sizes() &&
         tensor.strides() == alias.strides();
}

Mirror::Mirror(DeviceList devices, std::vector<std::string> names, Tensors originals,
               std::vector<Tensors> copies, size_t gradient_bucket_bytes)
    : devices_(std::move(devices)),
      names_(std::move(names)),
      originals_(std::move(originals)),
      copies_(std::move(copies)),
      gradient_bucket_bytes_(gradient_bucket_bytes) {
  TORCH_INTERNAL_ASSERT(copies_.size() + 1 == devices_.size() &&
                        names_.size() == originals_.size());
  for (const Tensors& row : copies_) TORCH_INTERNAL_ASSERT(row.size() == originals_.size());
}

bool Mirror::refresh(bool frozen) {
  if (frozen && c10::GradMode::is_enabled()) {
    const auto trained = std::ranges::find_if(originals_, &at::Tensor::requires_grad);
    TORCH_CHECK(trained == originals_.end(),
                "crosswire: expected frozen replicas to be used for inference, but grad mode is on "
                "and ",
                names_[trained - originals_.begin()],
                " requires a gradient; turn grad mode off, or thaw them");
  }
  const bool was_frozen = std::exchange(frozen_, false);
  if (laid_out_) follow_streams();
  bool fresh = false;
  if (!frozen || !was_frozen) {
    const ModesGuard modes(kCopyModes);
    fresh = !layout_holds();
    if (fresh) lay_out();
    if (rules().may_have_changed(originals_) || fresh) copy_values();
    mark_idle();
  }
  frozen_ = frozen;
  return fresh;
}

size_t Mirror::count_holders() const {
  size_t holders = 0;
  for (const Tensors& row : copies_) {
    for (const at::Tensor& copy : row) {
      holders += copy.use_count() + (copy.has_storage() ? copy.storage().use_count() : 0);
    }
  }
  return holders;
}

// A replica's forward can move its own tensors too, as an RNN's flatten_parameters does.
bool Mirror::layout_holds() const {
  if (!laid_out_) return false;
  auto shape = shapes_.begin();
  const auto row_fits = [&](const Tensors& row) {
    return std::ranges::all_of(row, [&](const auto& tensor) { return shape++->fits(tensor); });
  };
  return row_fits(originals_) && std::ranges::all_of(copies_, row_fits);
}

void Mirror::lay_out() {
  laid_out_ = false;
  for (size_t j = 0; j < originals_.size(); ++j) {
    TORCH_CHECK(originals_[j].device() == devices_[0].get(),
                "crosswire: expected the module's parameters and buffers on ", devices_[0],
                ", the first of its devices, but ", names_[j], " is on ", originals_[j].device(),
                "; move the module there");
  }
  shapes_.clear();
  transfers_.clear();
  loose_.clear();
  route_ = {};  // It would keep the originals' accumulators, which know their old types.
  for (const Tensors& row : copies_) {
    for (const at::Tensor& copy : row) copy.unsafeGetTensorImpl()->set_autograd_meta(nullptr);
  }

  // Only the first mention of each dense original gets room in a buffer.
  Tensors placed(originals_.size());
  std::unordered_map<const void*, size_t> first_mention;
  for (size_t j = 0; j < originals_.size() && !copies_.empty(); ++j) {
    if (!is_plain(originals_[j]) || !originals_[j].is_non_overlapping_and_dense()) {
      loose_.push_back(j);
      for (size_t i = 0; i < copies_.size(); ++i) {
        copies_[i][j].set_data(originals_[j].to(devices_[i + 1].get()));
      }
    } else if (first_mention.try_emplace(originals_[j].unsafeGetTensorImpl(), j).second) {
      placed[j] = originals_[j];
    }
  }
  for (const Bucket& bucket : plan_buckets({&placed, 1}, kTransferBytes)) {
    if (placed[bucket[0]].defined()) lay_out_transfer(bucket);
  }
  for (size_t j = 0; j < originals_.size(); ++j) {
    const auto first = first_mention.find(originals_[j].unsafeGetTensorImpl());
    if (first == first_mention.end() || first->second == j) continue;
    for (const Tensors& row : copies_) row[j].set_data(row[first->second]);
  }
  route_ = GradientRoute(originals_, devices_[0], copies_, gradient_bucket_bytes_);

  for (const at::Tensor& original : originals_) shapes_.emplace_back(original);
  for (const Tensors& row : copies_) {
    for (const at::Tensor& copy : row) shapes_.emplace_back(copy);
  }
  streams_.clear();
  for (const Device& device : devices_) streams_.push_back(current_stream(device));
  laid_out_ = true;
}

// Tensors are copied in the order of their memory, so channels_last and the like are kept.
void Mirror::lay_out_transfer(const std::vector<size_t>& positions) {
  const at::TensorOptions options = originals_[positions[0]].options();
  const int64_t unit =
      std::max<int64_t>(1, kAlignmentBytes / originals_[positions[0]].element_size());
  const at::Tensor padding = at::zeros({unit}, options);
  Transfer& transfer = transfers_.emplace_back();
  std::vector<int64_t> offsets;
  int64_t length = 0;
  for (const size_t j : positions) {
    if (const int64_t gap = (unit - length % unit) % unit; gap > 0) {
      transfer.pieces.push_back(untracked_alias(padding, gap, 1));
      length += gap;
    }
    offsets.push_back(length);
    transfer.pieces.push_back(untracked_alias(originals_[j], originals_[j].numel(), 1));
    length += originals_[j].numel();
  }
  for (size_t i = 0; i < copies_.size(); ++i) {
    const at::Tensor& buffer =
        transfer.buffers.emplace_back(at::empty({length}, options.device(devices_[i + 1].get())));
    for (size_t k = 0; k < positions.size(); ++k) {
      const at::Tensor& original = originals_[positions[k]];
      copies_[i][positions[k]].set_data(
          untracked_alias(buffer, original.sizes(), original.strides(), offsets[k]));
    }
  }
}

// The caller cannot know that two calls share the copies, so it would not order their streams.
void Mirror::follow_streams() {
  for (size_t i = 1; i < devices_.size(); ++i) {
    const c10::Stream now = current_stream(devices_[i]);
    if (now == streams_[i]) continue;
    const c10::Stream before = std::exchange(streams_[i], now);
    if (rules().makes(Wait::kForReplicas)) order_streams(before, now);
    if (!rules().makes(Wait::kToFreeReplicas)) continue;
    for (const at::Tensor& copy : copies_[i - 1]) note_use_on(now, copy);
  }
}

void Mirror::copy_values() {
  for (const Transfer& transfer : transfers_) {
    const at::Tensor joined =
        transfer.pieces.size() == 1 ? transfer.pieces[0] : at::cat(transfer.pieces);
    for (const at::Tensor& buffer : transfer.buffers) buffer.copy_(joined);
  }
  for (const size_t j : loose_) {
    for (size_t i = 0; i < copies_.size(); ++i) {
      const at::Tensor moved = originals_[j].to(devices_[i + 1].get());
      if (is_plain(copies_[i][j])) {
        copies_[i][j].variable_data().copy_(moved);
      } else {
        copies_[i][j].set_data(moved);
      }
    }
  }
}

}  // namespace crosswire::detail
