// Moves tensors between devices. Each function is differentiable to any order, and is ordered
// after the work on the current stream of every device that it reads or writes.
// A result that is on its source's device may share the source's memory, as with Tensor::to.
#pragma once

#include <vector>

#include "crosswire/device.h"
#include "crosswire/tensors.h"

namespace crosswire {

// Small tensors travel together, in buffers of up to this size.
inline constexpr size_t kBucketBytes = size_t{10} << 20U;

// Cuts `tensor` as Tensor::chunk does, and puts part i on devices[i]. With few rows there are fewer
// parts than devices, and with none there is one.
Tensors scatter(const at::Tensor& tensor, const DeviceList& devices, int64_t dim = 0);

// result[i][j] is part i of tensors[j]. An undefined tensor is undefined in every part, and one
// with no dimensions is copied to each. The others must give the same number of parts.
std::vector<Tensors> scatter_all(const Tensors& tensors, const DeviceList& devices,
                                 int64_t dim = 0);

// Concatenates on `destination`. Parts with no dimensions become a vector.
at::Tensor gather(const Tensors& parts, Device destination, int64_t dim = 0);

// result[j] joins parts[i][j] over i. It is undefined if they all are.
Tensors gather_all(const std::vector<Tensors>& parts, Device destination, int64_t dim = 0);

// result[i][j] is tensors[j] on devices[i].
std::vector<Tensors> broadcast(const Tensors& tensors, const DeviceList& devices,
                               size_t bucket_bytes = kBucketBytes);

// result[j] is the sum of terms[i][j] over i, on `destination`. Undefined terms are left out.
Tensors reduce_add(const std::vector<Tensors>& terms, Device destination,
                   size_t bucket_bytes = kBucketBytes);

}  // namespace crosswire
