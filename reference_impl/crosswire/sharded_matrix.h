#pragma once

#include <ATen/TensorIndexing.h>

#include "crosswire/device.h"
#include "crosswire/tensors.h"

namespace crosswire {

// A matrix, or a batch of them, whose rows are spread over devices. Only dense() puts it together.
// Every result is differentiable, and is on output_device().
class ShardedMatrix {
 public:
  // Each block is [..., some rows, columns], on a device of its own.
  ShardedMatrix(Tensors blocks, Device output_device);

  int64_t rows() const { return rows_; }
  int64_t columns() const { return blocks_[0].size(-1); }
  const Tensors& blocks() const { return blocks_; }
  Device output_device() const { return output_device_; }

  // `other` is [columns] or [..., columns, k], on any device.
  at::Tensor matmul(const at::Tensor& other) const;
  at::Tensor diag() const;
  // As dense().index({Ellipsis, row, column}), for integers, slices, and tensors of indices or
  // masks.
  at::Tensor index(const at::indexing::TensorIndex& row,
                   const at::indexing::TensorIndex& column = at::indexing::Slice()) const;
  at::Tensor dense() const;

 private:
  Tensors blocks_;
  Device output_device_;
  int64_t rows_ = 0;
};

}  // namespace crosswire
