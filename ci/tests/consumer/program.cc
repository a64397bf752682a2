// Usage: program DEVICE [quantized]
#include <ATen/core/Tensor.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/quantize_per_tensor.h>

#include "crosswire/device.h"

int main(int argc, char** argv) {
  const at::Device device(argv[1]);
  const at::Tensor sum = at::ones({2}, device).sum();
  if (argc > 2) at::quantize_per_tensor(sum, 0.1, 0, at::kQInt8);
  return sum.get_device() == crosswire::Device(device).index() && sum.item<int>() == 2 ? 0 : 1;
}
