// Lets many small tensors travel as one.
#pragma once

#include <span>

#include "crosswire/tensors.h"

namespace crosswire::detail {

// For a module's tensors. Each transfer makes two devices wait for each other, so few are best.
inline constexpr size_t kTransferBytes = size_t{64} << 20U;

// Positions in a list of tensors.
using Bucket = std::vector<size_t>;

// Groups the positions whose tensors agree, within each row, in device, dtype and need of a
// gradient. One that is large, undefined or not plain in any row gets a bucket to itself.
std::vector<Bucket> plan_buckets(std::span<const Tensors> rows, size_t bucket_bytes);

// A bucket of one is its tensor, and any other a vector of all their elements.
at::Tensor join(const Bucket& bucket, const Tensors& tensors);
// Undoes join, into `results`, with the sizes of `models`.
void separate(const Bucket& bucket, const at::Tensor& joined, const Tensors& models,
              Tensors& results);

}  // namespace crosswire::detail
