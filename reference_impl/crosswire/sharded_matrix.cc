#include "crosswire/sharded_matrix.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>

#include "crosswire/comm.h"

namespace crosswire {
namespace {

using at::indexing::TensorIndex;

TensorIndex on_host(const TensorIndex& index) {
  return index.is_tensor() ? TensorIndex(index.tensor().cpu()) : index;
}

}  // namespace

ShardedMatrix::ShardedMatrix(Tensors blocks, Device output_device)
    : blocks_(std::move(blocks)), output_device_(output_device) {
  TORCH_CHECK_VALUE(!blocks_.empty(), "crosswire::ShardedMatrix: expected a block, got none");
  for (const at::Tensor& block : blocks_) {
    TORCH_CHECK_VALUE(
        block.defined() && block.dim() >= 2 && block.dim() == blocks_[0].dim() &&
            block.size(-1) == columns(),
        "crosswire::ShardedMatrix: expected matrices with one number of columns, got ",
        blocks_[0].sizes(), " and ", block.sizes());
    rows_ += block.size(-2);
  }
}

at::Tensor ShardedMatrix::matmul(const at::Tensor& other) const {
  const bool is_vector = other.dim() == 1;
  TORCH_CHECK_VALUE(other.dim() > 0 && other.size(is_vector ? 0 : -2) == columns(),
                    "crosswire::ShardedMatrix::matmul: expected ", columns(), " rows, got sizes ",
                    other.sizes());
  // All copies first: one that followed a product on its source would wait for that product.
  Tensors parts;
  for (const at::Tensor& block : blocks_) parts.push_back(other.to(block.device()));
  for (size_t i = 0; i < parts.size(); ++i) parts[i] = blocks_[i].matmul(parts[i]);
  return gather(parts, output_device_, is_vector ? -1 : -2);
}

at::Tensor ShardedMatrix::diag() const {
  Tensors parts;
  int64_t first_row = 0;
  for (const at::Tensor& block : blocks_) {
    parts.push_back(block.slice(-1, first_row).diagonal(0, -2, -1));
    first_row += block.size(-2);
  }
  return gather(parts, output_device_, -1);
}

at::Tensor ShardedMatrix::index(const TensorIndex& row, const TensorIndex& column) const {
  // LibTorch's own indexing, on grids that take no memory, says which elements are meant.
  const std::vector<TensorIndex> indices = {on_host(row), on_host(column)};
  const at::Tensor row_grid =
      at::arange(rows_).unsqueeze(1).expand({rows_, columns()}).index(indices);
  const at::Tensor wanted_rows = row_grid.flatten();
  const at::Tensor wanted_columns =
      at::arange(columns()).expand({rows_, columns()}).index(indices).flatten();

  Tensors parts;
  Tensors places;
  int64_t first_row = 0;
  for (const at::Tensor& block : blocks_) {
    const at::Tensor own_rows = wanted_rows - first_row;
    places.push_back((own_rows.ge(0) & own_rows.lt(block.size(-2))).nonzero().flatten());
    const at::Tensor elements =
        (own_rows * columns() + wanted_columns).index_select(0, places.back());
    parts.push_back(block.flatten(-2).index_select(-1, elements.to(block.device())));
    first_row += block.size(-2);
  }
  std::vector<int64_t> sizes(blocks_[0].sizes().begin(), blocks_[0].sizes().end() - 2);
  sizes.insert(sizes.end(), row_grid.sizes().begin(), row_grid.sizes().end());
  const at::Tensor order = at::cat(places).argsort().to(output_device_.get());
  return gather(parts, output_device_, -1).index_select(-1, order).view(sizes);
}

at::Tensor ShardedMatrix::dense() const { return gather(blocks_, output_device_, -2); }

}  // namespace crosswire
