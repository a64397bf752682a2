#include "crosswire/parallel/buckets.h"

#include <ATen/ops/cat.h>
#include <c10/core/GradMode.h>
#include <c10/util/strides.h>

#include <algorithm>

#include "crosswire/plain_tensors.h"

namespace crosswire::detail {
namespace {

bool needs_history(const at::Tensor& tensor) {
  return tensor.requires_grad() && c10::GradMode::is_enabled();
}

bool can_share(std::span<const Tensors> rows, size_t left, size_t right) {
  return std::ranges::all_of(rows, [&](const Tensors& row) {
    return row[left].dtype() == row[right].dtype() && row[left].device() == row[right].device() &&
           needs_history(row[left]) == needs_history(row[right]);
  });
}

at::Tensor as_vector(const at::Tensor& tensor) {
  if (tensor.dim() == 1) return tensor;
  if (needs_history(tensor) || !tensor.is_contiguous()) return tensor.reshape(-1);
  return untracked_alias(tensor, tensor.numel(), 1);
}

}  // namespace

std::vector<Bucket> plan_buckets(std::span<const Tensors> rows, size_t bucket_bytes) {
  struct Open {
    size_t bucket;
    size_t bytes;
  };
  std::vector<Bucket> buckets;
  std::vector<Open> open;
  for (size_t j = 0; j < rows[0].size(); ++j) {
    const bool plain = std::ranges::all_of(rows, [&](const auto& row) { return is_plain(row[j]); });
    if (!plain || rows[0][j].nbytes() >= bucket_bytes) {
      buckets.push_back({j});
      continue;
    }
    const size_t bytes = rows[0][j].nbytes();
    auto kind = std::ranges::find_if(
        open, [&](const Open& one) { return can_share(rows, buckets[one.bucket][0], j); });
    if (kind == open.end() || kind->bytes + bytes > bucket_bytes) {
      if (kind == open.end()) kind = open.emplace(kind);
      *kind = {buckets.size(), 0};
      buckets.emplace_back();
    }
    buckets[kind->bucket].push_back(j);
    kind->bytes += bytes;
  }
  return buckets;
}

at::Tensor join(const Bucket& bucket, const Tensors& tensors) {
  if (bucket.size() == 1) return tensors[bucket[0]];
  Tensors vectors;
  vectors.reserve(bucket.size());
  for (const size_t position : bucket) vectors.push_back(as_vector(tensors[position]));
  return at::cat(vectors);
}

void separate(const Bucket& bucket, const at::Tensor& joined, const Tensors& models,
              Tensors& results) {
  if (bucket.size() == 1) {
    results[bucket[0]] = joined;
  } else if (needs_history(joined)) {
    std::vector<int64_t> lengths;
    for (const size_t position : bucket) lengths.push_back(models[position].numel());
    // "Unsafe" pieces have versions of their own, so writing one does not invalidate the others.
    const Tensors pieces = joined.unsafe_split_with_sizes(lengths);
    for (size_t i = 0; i < bucket.size(); ++i) {
      results[bucket[i]] = pieces[i].view(models[bucket[i]].sizes());
    }
  } else {
    int64_t offset = 0;
    for (const size_t position : bucket) {
      const auto sizes = models[position].sizes();
      results[position] = untracked_alias(joined, sizes, c10::contiguous_strides(sizes), offset);
      offset += models[position].numel();
    }
  }
}

}  // namespace crosswire::detail
