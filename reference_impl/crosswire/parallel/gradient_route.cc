// Autograd gives a node one stream, on the device of its first input, and orders each edge between
// two streams by itself. So each replica has a node on its own device, which passes all of its
// gradients along one edge, to a node on the originals' device.
#include "crosswire/parallel/gradient_route.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/zeros.h>
#include <c10/core/StreamGuard.h>
#include <torch/csrc/autograd/variable.h>

#include <algorithm>

#include "crosswire/comm.h"
#include "crosswire/compat.h"
#include "crosswire/seams.h"
#include "crosswire/streams.h"

namespace crosswire::detail {
namespace {

namespace autograd = torch::autograd;

// One replica's gradients. An empty CPU tensor owns it, so the nodes need hold no state.
struct Parcel {
  Tensors gradients;
  c10::Stream ready_on;

  at::Tensor wrapped() && {
    return at::for_blob(nullptr, {0})
        .context(new Parcel(std::move(*this)), [](void* own) { delete static_cast<Parcel*>(own); })
        .options(at::kFloat)
        .target_device(c10::Device(c10::kCPU))
        .make_tensor();
  }

  static Parcel& inside(const at::Tensor& wrapper) {
    void* parcel = wrapper.storage().data_ptr().get_context();
    TORCH_CHECK(parcel, "crosswire: expected a replica's gradients, but a hook replaced them");
    return *static_cast<Parcel*>(parcel);
  }
};

class PackGradients final : public autograd::Node {
 public:
  using Node::Node;

  std::string name() const override { return "crosswire::PackGradients"; }

 protected:
  Tensors apply(Tensors&& gradients) override {
    // A replica that got no rows would otherwise stop the others' gradients from being joined.
    if (std::ranges::none_of(gradients, &at::Tensor::defined)) return Tensors(1);
    return {Parcel{std::move(gradients), current_stream(input_metadata(0).device())}.wrapped()};
  }
};

// Its first input is never given, and only chooses the stream. The others are parcels.
class ReduceGradients final : public autograd::Node {
 public:
  ReduceGradients(autograd::edge_list&& originals, Device home)
      : Node(std::move(originals)), home_(home) {
    add_input_metadata(at::empty({0}, at::device(home.get()).dtype(at::kFloat)));
  }

  std::string name() const override { return "crosswire::ReduceGradients"; }

 protected:
  Tensors apply(Tensors&& parcels) override {
    std::vector<Tensors> terms;
    std::vector<c10::Stream> streams;
    for (const at::Tensor& wrapper : parcels) {
      if (!wrapper.defined()) continue;
      Parcel& parcel = Parcel::inside(wrapper);
      terms.push_back(std::move(parcel.gradients));
      if (rules().makes(Wait::kForGradients)) streams.push_back(parcel.ready_on);
    }
    const c10::MultiStreamGuard ready(streams);
    Tensors sums = terms.empty() ? Tensors(num_outputs()) : reduce_add(terms, home_);
    // As in nn.DataParallel, an unused parameter gets zeros.
    for (size_t j = 0; j < sums.size(); ++j) {
      if (sums[j].defined()) continue;
      const auto& model = next_edge(j).function->input_metadata(next_edge(j).input_nr);
      sums[j] = at::zeros_symint(model.shape_as_dim_vector(), model.options());
    }
    return sums;
  }

 private:
  Device home_;
};

}  // namespace

void route_gradients(const Tensors& originals, Device home, const std::vector<Tensors>& copies) {
  autograd::edge_list edges;
  for (const at::Tensor& original : originals) {
    if (original.requires_grad()) edges.push_back(autograd::impl::gradient_edge(original));
  }
  if (edges.empty()) return;
  const compat::NodePointer reduce = compat::make_node<ReduceGradients>(std::move(edges), home);
  for (const Tensors& row : copies) {
    if (!rules().returns_gradients(row[0].device())) continue;
    const compat::NodePointer pack = compat::make_node<PackGradients>(
        autograd::edge_list{{reduce, reduce->add_input_metadata(at::empty({0}, at::kFloat))}});
    for (size_t j = 0; j < originals.size(); ++j) {
      if (!originals[j].requires_grad()) continue;
      autograd::impl::set_gradient_edge(row[j], {pack, pack->add_input_metadata(row[j])});
    }
  }
}

}  // namespace crosswire::detail
