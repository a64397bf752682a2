// The models of peers.py, in C++.
#pragma once

#include <torch/nn/modules/batchnorm.h>
#include <torch/nn/modules/conv.h>
#include <torch/nn/modules/linear.h>
#include <torch/nn/modules/normalization.h>

namespace crosswire {

struct Convolution : torch::nn::Cloneable<Convolution> {
  Convolution(int64_t in, int64_t out, int64_t size, int64_t stride)
      : options(
            torch::nn::Conv2dOptions(in, out, size).stride(stride).padding(size / 2).bias(false)) {
    Convolution::reset();
  }

  void reset() override {
    convolve = register_module("convolve", torch::nn::Conv2d(options));
    normalise = register_module("normalise", torch::nn::BatchNorm2d(options.out_channels()));
  }
  at::Tensor forward(const at::Tensor& x) { return normalise(convolve(x)); }

  torch::nn::Conv2dOptions options;
  torch::nn::Conv2d convolve = nullptr;
  torch::nn::BatchNorm2d normalise = nullptr;
};

// He et al., 2015, with each stage's stride on its 3x3 convolution, as torchvision has it.
struct ResNet50 : torch::nn::Cloneable<ResNet50> {
  using Layer = std::shared_ptr<Convolution>;
  struct Block {
    Layer narrow, middle, widen;
    Layer shortcut;  // Null where the block keeps its input's shape.
  };

  static constexpr const char* kName = "ResNet-50";

  ResNet50() { ResNet50::reset(); }

  void reset() override {
    int count = 0;
    const auto layer = [&](int64_t in, int64_t out, int64_t size, int64_t stride = 1) {
      return register_module(std::to_string(count++),
                             std::make_shared<Convolution>(in, out, size, stride));
    };
    blocks.clear();
    int64_t channels = 64;
    int64_t width = 64;
    stem = layer(3, channels, 7, 2);
    for (const int length : {3, 4, 6, 3}) {
      for (int i = 0; i < length; ++i, channels = 4 * width) {
        const int64_t stride = i == 0 && !blocks.empty() ? 2 : 1;
        blocks.push_back({layer(channels, width, 1), layer(width, width, 3, stride),
                          layer(width, 4 * width, 1),
                          i == 0 ? layer(channels, 4 * width, 1, stride) : nullptr});
      }
      width *= 2;
    }
    classify = register_module("classify", torch::nn::Linear(channels, 1000));
  }

  at::Tensor forward(const at::Tensor& images) {
    at::Tensor x = at::max_pool2d(stem->forward(images).relu_(), 3, 2, 1);
    for (const Block& block : blocks) {
      const at::Tensor inner = block.middle->forward(block.narrow->forward(x).relu_()).relu_();
      x = block.widen->forward(inner).add_(block.shortcut ? block.shortcut->forward(x) : x).relu_();
    }
    return classify(at::adaptive_avg_pool2d(x, {1, 1}).flatten(1));
  }

  Layer stem;
  std::vector<Block> blocks;
  torch::nn::Linear classify = nullptr;
};

// nn.TransformerEncoder. LibTorch's own compares its query with its key, and so waits for the GPU.
struct Transformer : torch::nn::Cloneable<Transformer> {
  static constexpr const char* kName = "A small transformer";
  static constexpr int64_t kWidth = 256;
  static constexpr int64_t kHeads = 4;
  static constexpr double kDropout = 0.1;

  struct Layer {
    torch::nn::Linear project, mix, widen, narrow;
    torch::nn::LayerNorm first, second;
  };

  Transformer() { Transformer::reset(); }

  void reset() override {
    int count = 0;
    const auto own = [&](const auto& module) {
      return register_module(std::to_string(count++), module);
    };
    const auto linear = [&](int64_t in, int64_t out) { return own(torch::nn::Linear(in, out)); };
    const auto norm = [&] { return own(torch::nn::LayerNorm(std::vector{kWidth})); };
    layers.clear();
    for (int i = 0; i < 6; ++i) {
      layers.push_back({linear(kWidth, 3 * kWidth), linear(kWidth, kWidth),
                        linear(kWidth, 4 * kWidth), linear(4 * kWidth, kWidth), norm(), norm()});
    }
  }

  at::Tensor forward(const at::Tensor& tokens) {
    const auto drop = [&](const at::Tensor& x) { return at::dropout(x, kDropout, is_training()); };
    at::Tensor x = tokens;
    for (Layer& layer : layers) {
      const auto parts =
          layer.project(x).unflatten(2, {3, kHeads, -1}).permute({2, 0, 3, 1, 4}).unbind();
      const at::Tensor attended = at::scaled_dot_product_attention(parts[0], parts[1], parts[2], {},
                                                                   is_training() ? kDropout : 0);
      x = layer.first(x + drop(layer.mix(attended.transpose(1, 2).flatten(2))));
      x = layer.second(x + drop(layer.narrow(drop(layer.widen(x).relu()))));
    }
    return x;
  }

  std::vector<Layer> layers;
};

}  // namespace crosswire
