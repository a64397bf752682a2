// A replica has a Pack node for each bucket. A Reduce node sums that bucket on the originals'
// device, and one Deliver node hands all the sums to autograd. Between them the gradients travel in
// parcels, which autograd does not order: it would make the backward pass wait for each transfer.
#include "crosswire/parallel/gradient_route.h"

#include <ATen/ops/_foreach_add.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/zeros.h>
#include <c10/core/StreamGuard.h>
#include <torch/csrc/autograd/variable.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "crosswire/comm.h"
#include "crosswire/compat.h"
#include "crosswire/parallel/buckets.h"
#include "crosswire/plain_tensors.h"
#include "crosswire/seams.h"
#include "crosswire/streams.h"

namespace crosswire::detail {
namespace {

namespace autograd = torch::autograd;

// Of the nodes that are ready, autograd runs the one with the highest number.
constexpr uint64_t kAtOnce = UINT64_MAX;

thread_local const GradientRoute* route_of_first_replica = nullptr;

// One for all routes, as the allocator keeps each stream's memory apart.
c10::Stream transfer_stream(c10::Device device) {
  static std::mutex mutex;
  static auto* const streams = new std::map<c10::DeviceIndex, c10::Stream>;
  const std::scoped_lock lock(mutex);
  if (!streams->contains(device.index())) {
    streams->emplace(device.index(), c10::impl::VirtualGuardImpl(device.type())
                                         .getStreamFromGlobalPool(device, /*isHighPriority=*/true));
  }
  return streams->at(device.index());
}

// A lone bucket has nothing to overlap with, and a pass that is recorded stays on its streams.
c10::Stream stream_for_sums(c10::Device device, bool has_several_buckets) {
  return has_several_buckets && !c10::GradMode::is_enabled() ? transfer_stream(device)
                                                             : current_stream(device);
}

// Gradients that are ready on one stream. An empty CPU tensor owns it, so the nodes hold no state.
class Parcel {
 public:
  static at::Tensor of(Tensors gradients, c10::Stream ready_on, Tensors sources = {}) {
    return at::for_blob(nullptr, {0})
        .context(new Parcel(std::move(gradients), ready_on, std::move(sources)),
                 [](void* own) { delete static_cast<Parcel*>(own); })
        .options(at::kFloat)
        .target_device(c10::Device(c10::kCPU))
        .make_tensor();
  }

  static Parcel& inside(const at::Tensor& wrapper) {
    void* parcel = wrapper.storage().data_ptr().get_context();
    TORCH_CHECK(parcel, "crosswire: expected a replica's gradients, but a hook replaced them");
    return *static_cast<Parcel*>(parcel);
  }

  Parcel(const Parcel&) = delete;
  Parcel& operator=(const Parcel&) = delete;

  // record_stream would keep the memory out of use for as long as the host is ahead of the device.
  ~Parcel() {
    if (!is_lent() || !rules().makes(Wait::kToFreeGradients)) return;
    try {
      order_streams(ready_on_, made_on_);
    } catch (const c10::Error& error) {
      TORCH_WARN("crosswire: could not free gradients in order: ", error.what_without_backtrace());
    }
  }

  void lend_to(c10::Stream stream, Wait wait) {
    if (stream != ready_on_ && rules().makes(wait)) order_streams(ready_on_, stream);
    ready_on_ = stream;
  }

  const Tensors& gradients() const { return gradients_; }
  c10::Stream ready_on() const { return ready_on_; }
  bool is_lent() const { return ready_on_ != made_on_; }

 private:
  Parcel(Tensors gradients, c10::Stream made_on, Tensors sources)
      : gradients_(std::move(gradients)),
        made_on_(made_on),
        ready_on_(made_on),
        sources_(std::move(sources)) {}

  Tensors gradients_;
  c10::Stream made_on_;
  c10::Stream ready_on_;
  Tensors sources_;  // Parcels that are freed with it, as their streams must not wait before.
};

class PackGradients final : public autograd::Node {
 public:
  PackGradients(autograd::Edge reduce, bool has_several_buckets)
      : Node(kAtOnce, {std::move(reduce)}), has_several_buckets_(has_several_buckets) {}

  std::string name() const override { return "crosswire::PackGradients"; }

 protected:
  Tensors apply(Tensors&& gradients) override {
    // A replica that got no rows would otherwise stop the others' gradients from being joined.
    if (std::ranges::none_of(gradients, &at::Tensor::defined)) return Tensors(1);
    const c10::Device device = input_metadata(0).device();
    const at::Tensor parcel = Parcel::of(std::move(gradients), current_stream(device));
    Parcel::inside(parcel).lend_to(stream_for_sums(device, has_several_buckets_), Wait::kForBucket);
    return {parcel};
  }

 private:
  bool has_several_buckets_;
};

// Autograd gives a node one stream, on the device of its first input. This input is never given.
void place_on(Device device, autograd::Node& node) {
  node.add_input_metadata(at::empty({0}, at::device(device.get()).dtype(at::kFloat)));
}

autograd::Edge new_inlet_for_parcels(const compat::NodePointer& node) {
  return {node, node->add_input_metadata(at::empty({0}, at::kFloat))};
}

class ReduceGradients final : public autograd::Node {
 public:
  ReduceGradients(autograd::Edge deliver, Device home, bool has_several_buckets)
      : Node(kAtOnce, {std::move(deliver)}),
        home_(home),
        has_several_buckets_(has_several_buckets) {
    place_on(home, *this);
  }

  std::string name() const override { return "crosswire::ReduceGradients"; }

 protected:
  Tensors apply(Tensors&& parcels) override {
    const c10::Stream own = stream_for_sums(home_, has_several_buckets_);
    std::vector<Tensors> terms;
    std::vector<c10::Stream> streams = {own};
    for (const at::Tensor& wrapper : parcels) {
      if (!wrapper.defined()) continue;
      const Parcel& parcel = Parcel::inside(wrapper);
      terms.push_back(parcel.gradients());
      if (rules().makes(Wait::kForGradients)) streams.push_back(parcel.ready_on());
    }
    if (terms.empty()) return Tensors(1);
    const c10::MultiStreamGuard ready(streams);
    return {Parcel::of(reduce_add(terms, home_, kTransferBytes), own, std::move(parcels))};
  }

 private:
  Device home_;
  bool has_several_buckets_;
};

// In memory of the current stream's, which is what an optimiser expects.
Tensors copies_of(const Tensors& tensors) {
  Tensors copies(tensors.size());
  for (const Bucket& bucket : plan_buckets({&tensors, 1}, kTransferBytes)) {
    const at::Tensor joined = join(bucket, tensors);
    if (!joined.defined()) continue;
    separate(bucket, bucket.size() == 1 ? joined.clone() : joined, tensors, copies);
  }
  return copies;
}

// After the first, its inputs are a parcel for each bucket, and the first replica's gradients.
class DeliverGradients final : public autograd::Node {
 public:
  DeliverGradients(autograd::edge_list&& originals, Device home, std::vector<Bucket> buckets)
      : Node(std::move(originals)), home_(home), buckets_(std::move(buckets)) {
    place_on(home, *this);
  }

  std::string name() const override { return "crosswire::DeliverGradients"; }

 protected:
  Tensors apply(Tensors&& inputs) override {
    Tensors sums(num_outputs());
    for (size_t b = 0; b < buckets_.size(); ++b) {
      if (!inputs[1 + b].defined()) continue;
      Parcel& parcel = Parcel::inside(inputs[1 + b]);
      parcel.lend_to(current_stream(home_), Wait::kForSums);
      Tensors own = parcel.is_lent() ? copies_of(parcel.gradients()) : parcel.gradients();
      for (size_t k = 0; k < own.size(); ++k) sums[buckets_[b][k]] = std::move(own[k]);
    }
    add_to(sums, at::TensorList(inputs).slice(1 + buckets_.size()));
    // As in nn.DataParallel, an unused parameter gets zeros.
    for (size_t j = 0; j < sums.size(); ++j) {
      if (sums[j].defined()) continue;
      const auto& model = next_edge(j).function->input_metadata(next_edge(j).input_nr);
      sums[j] = at::zeros_symint(model.shape_as_dim_vector(), model.options());
    }
    return sums;
  }

 private:
  // Each sum was copied from another device, so nothing else has its memory.
  void add_to(Tensors& sums, at::TensorList terms) const {
    Tensors left, right;  // NOLINT(readability-isolate-declaration)
    for (size_t j = 0; j < sums.size(); ++j) {
      if (!terms[j].defined()) continue;
      if (c10::GradMode::is_enabled() || !is_plain(sums[j]) || !is_plain(terms[j])) {
        sums[j] = reduce_add({{terms[j]}, {sums[j]}}, home_)[0];
      } else if (sums[j].strides() != terms[j].strides()) {
        sums[j] = terms[j].add(sums[j]);  // It keeps the parameter's layout.
      } else {
        left.push_back(sums[j]);
        right.push_back(terms[j]);
      }
    }
    if (!left.empty()) at::_foreach_add_(left, right);
  }

  Device home_;
  std::vector<Bucket> buckets_;
};

Tensors trained_in(const Tensors& row, const Tensors& originals) {
  Tensors trained;
  for (size_t j = 0; j < row.size(); ++j) {
    if (originals[j].requires_grad()) trained.push_back(row[j]);
  }
  return trained;
}

// From the last tensor to the first, which is mostly the order in which their gradients come.
std::vector<Bucket> in_order_of_backward(const Tensors& tensors, size_t bucket_bytes) {
  std::vector<Bucket> buckets;
  size_t bytes = 0;
  for (size_t j = tensors.size(); j-- > 0;) {
    if (buckets.empty() || bytes >= bucket_bytes) {
      buckets.emplace_back();
      bytes = 0;
    }
    buckets.back().push_back(j);
    bytes += tensors[j].numel() * tensors[j].element_size();
  }
  return buckets;
}

}  // namespace

GradientRoute::GradientRoute(const Tensors& originals, Device home,
                             const std::vector<Tensors>& copies, size_t bucket_bytes) {
  const Tensors trained = trained_in(originals, originals);
  if (trained.empty() || copies.empty()) return;
  const std::vector<Bucket> buckets = in_order_of_backward(trained, bucket_bytes);
  const bool several = buckets.size() > 1;
  const compat::NodePointer deliver =
      compat::make_node<DeliverGradients>(autograd::collect_next_edges(trained), home, buckets);

  std::vector<Tensors> rows;
  for (const Tensors& row : copies) {
    if (rules().returns_gradients(row[0].device())) rows.push_back(trained_in(row, originals));
  }
  for (const Bucket& bucket : buckets) {
    const compat::NodePointer reduce =
        compat::make_node<ReduceGradients>(new_inlet_for_parcels(deliver), home, several);
    for (const Tensors& row : rows) {
      const compat::NodePointer pack =
          compat::make_node<PackGradients>(new_inlet_for_parcels(reduce), several);
      for (const size_t j : bucket) {
        autograd::impl::set_gradient_edge(row[j], {pack, pack->add_input_metadata(row[j])});
      }
    }
  }
  for (const at::Tensor& original : trained) {
    of_originals_.try_emplace(original.unsafeGetTensorImpl(), deliver,
                              deliver->add_input_metadata(original));
  }
}

GradientRoute::FirstReplica::FirstReplica(const GradientRoute& route) {
  route_of_first_replica = &route;
}

GradientRoute::FirstReplica::~FirstReplica() { route_of_first_replica = nullptr; }

autograd::edge_list GradientRoute::edges_to(const Tensors& inputs) {
  autograd::edge_list edges = autograd::collect_next_edges(inputs);
  for (size_t j = 0; j < inputs.size() && route_of_first_replica; ++j) {
    const auto& inlets = route_of_first_replica->of_originals_;
    const auto inlet = inlets.find(inputs[j].unsafeGetTensorImpl());
    if (inlet == inlets.end()) continue;
    // The module may have changed the tensor's history since the route was made.
    const autograd::Node& deliver = *inlet->second.function;
    const size_t outlet = inlet->second.input_nr + deliver.num_outputs() - deliver.num_inputs();
    if (deliver.next_edge(outlet) == edges[j]) edges[j] = inlet->second;
  }
  return edges;
}

const void* GradientRoute::bucket_of(const at::Tensor& tensor) {
  return dynamic_cast<const PackGradients*>(tensor.grad_fn().get());
}

}  // namespace crosswire::detail
