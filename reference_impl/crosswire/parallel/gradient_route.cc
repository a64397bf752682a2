#include "crosswire/parallel/gradient_route.h"

#include <ATen/ops/zeros.h>
#include <torch/csrc/autograd/variable.h>

#include <algorithm>

#include "crosswire/comm.h"
#include "crosswire/compat.h"
#include "crosswire/seams.h"

namespace crosswire::detail {
namespace {

namespace autograd = torch::autograd;

// Its inputs are the first replica's gradients, then the second's, and so on.
class ReduceGradients final : public autograd::Node {
 public:
  ReduceGradients(autograd::edge_list&& originals, Device home)
      : Node(std::move(originals)), home_(home) {}

  std::string name() const override { return "crosswire::ReduceGradients"; }

 protected:
  Tensors apply(Tensors&& gradients) override {
    const auto width = static_cast<std::ptrdiff_t>(num_outputs());
    std::vector<Tensors> terms;
    for (auto row = gradients.begin(); row != gradients.end(); row += width) {
      // A replica that got no rows would otherwise stop the others' gradients from being joined.
      if (std::none_of(row, row + width, std::mem_fn(&at::Tensor::defined))) continue;
      terms.emplace_back(std::move_iterator(row), std::move_iterator(row + width));
    }
    Tensors sums = terms.empty() ? Tensors(width) : reduce_add(terms, home_);
    // As in nn.DataParallel, an unused parameter gets zeros.
    for (size_t j = 0; j < sums.size(); ++j) {
      if (sums[j].defined()) continue;
      const auto& model = input_metadata(j);
      sums[j] = at::zeros_symint(model.shape_as_dim_vector(), model.options().device(home_.get()));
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
  const compat::NodePointer node = compat::make_node<ReduceGradients>(std::move(edges), home);
  for (const Tensors& row : copies) {
    for (size_t j = 0; j < originals.size(); ++j) {
      if (!originals[j].requires_grad() || !rules().returns_gradients(row[j].device())) continue;
      autograd::impl::set_gradient_edge(row[j], {node, node->add_input_metadata(row[j])});
    }
  }
}

}  // namespace crosswire::detail
