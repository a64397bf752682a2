#pragma once

#include "crosswire/device.h"
#include "crosswire/tensors.h"

namespace crosswire::detail {

// Makes autograd add the gradients of copies[i][j] to that of originals[j], on `home`.
// The route holds no state, so one serves any number of forward and backward passes.
void route_gradients(const Tensors& originals, Device home, const std::vector<Tensors>& copies);

}  // namespace crosswire::detail
