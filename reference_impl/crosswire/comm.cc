// Every transfer is a blocking Tensor::to. It makes the current streams of both devices wait for
// each other, and autograd knows its derivative, so neither is written again here.
#include "crosswire/comm.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/stack.h>

#include <algorithm>

#include "crosswire/parallel/buckets.h"
#include "crosswire/seams.h"

namespace crosswire {
namespace {

at::Tensor send(const at::Tensor& tensor, Device device) {
  return tensor.defined() ? tensor.to(rules().destination_of_copy(device)) : tensor;
}

void check_dim(const char* operation, const at::Tensor& tensor, int64_t dim) {
  TORCH_CHECK_VALUE(tensor.defined(), operation, ": expected a tensor, got an undefined one");
  TORCH_CHECK_INDEX(dim >= -tensor.dim() && dim < tensor.dim(), operation,
                    ": expected a tensor that has dimension ", dim, ", got sizes ", tensor.sizes());
}

size_t common_width(const char* operation, const std::vector<Tensors>& rows) {
  TORCH_CHECK_VALUE(!rows.empty(), operation, ": expected at least one list of tensors, got none");
  for (size_t i = 0; i < rows.size(); ++i) {
    TORCH_CHECK_VALUE(rows[i].size() == rows[0].size(), operation, ": expected ", rows[0].size(),
                      " tensors in list ", i, " as in list 0, got ", rows[i].size());
  }
  return rows[0].size();
}

// Addition would broadcast and promote where a mistake should be reported.
void check_terms(const std::vector<Tensors>& terms, size_t position) {
  const at::Tensor* first = nullptr;
  for (const Tensors& row : terms) {
    const at::Tensor& term = row[position];
    if (!term.defined()) continue;
    if (!first) first = &term;
    TORCH_CHECK_VALUE(term.sizes() == first->sizes() && term.dtype() == first->dtype(),
                      "crosswire::reduce_add: expected ", first->dtype(), first->sizes(),
                      " in every term of sum ", position, ", got ", term.dtype(), term.sizes());
  }
}

void add_to(at::Tensor& sum, const at::Tensor& term) {
  if (!term.defined()) return;
  // Only a dense tensor can be on the left of a mixed sum.
  sum = !sum.defined() ? term : sum.is_sparse() ? term.add(sum) : sum.add(term);
}

}  // namespace

Tensors scatter(const at::Tensor& tensor, const DeviceList& devices, int64_t dim) {
  check_dim("crosswire::scatter", tensor, dim);
  const auto count = static_cast<int64_t>(devices.size());
  Tensors parts = count == 1 || tensor.size(dim) <= 1 ? Tensors{tensor} : tensor.chunk(count, dim);
  for (size_t i = 0; i < parts.size(); ++i) parts[i] = send(parts[i], devices[i]);
  return parts;
}

std::vector<Tensors> scatter_all(const Tensors& tensors, const DeviceList& devices, int64_t dim) {
  std::vector<Tensors> cut(tensors.size());
  std::optional<size_t> first;
  for (size_t j = 0; j < tensors.size(); ++j) {
    if (!tensors[j].defined() || tensors[j].dim() == 0) continue;
    cut[j] = scatter(tensors[j], devices, dim);
    if (!first) first = j;
    TORCH_CHECK_VALUE(cut[j].size() == cut[*first].size(), "crosswire::scatter_all: expected ",
                      cut[*first].size(), " parts of tensor ", j, " as of tensor ", *first,
                      ", got ", cut[j].size(), "; their sizes in dimension ", dim, " are ",
                      tensors[j].size(dim), " and ", tensors[*first].size(dim));
  }
  std::vector<Tensors> parts(first ? cut[*first].size() : devices.size());
  for (size_t i = 0; i < parts.size(); ++i) {
    for (size_t j = 0; j < tensors.size(); ++j) {
      parts[i].push_back(cut[j].empty() ? send(tensors[j], devices[i]) : std::move(cut[j][i]));
    }
  }
  return parts;
}

at::Tensor gather(const Tensors& parts, Device destination, int64_t dim) {
  TORCH_CHECK_VALUE(!parts.empty(), "crosswire::gather: expected at least one part, got none");
  const bool scalars = std::ranges::all_of(
      parts, [](const at::Tensor& part) { return part.defined() && part.dim() == 0; });
  Tensors moved;
  for (const at::Tensor& part : parts) {
    if (!scalars) check_dim("crosswire::gather", part, dim);
    moved.push_back(send(part, destination));
  }
  if (scalars) return at::stack(moved);
  return moved.size() == 1 ? moved[0] : at::cat(moved, dim);
}

Tensors gather_all(const std::vector<Tensors>& parts, Device destination, int64_t dim) {
  Tensors joined(common_width("crosswire::gather_all", parts));
  for (size_t j = 0; j < joined.size(); ++j) {
    Tensors column;
    for (const Tensors& row : parts) column.push_back(row[j]);
    if (std::ranges::any_of(column, &at::Tensor::defined)) {
      joined[j] = gather(column, destination, dim);
    }
  }
  return joined;
}

std::vector<Tensors> broadcast(const Tensors& tensors, const DeviceList& devices,
                               size_t bucket_bytes) {
  std::vector<Tensors> copies(devices.size(), tensors);
  for (const detail::Bucket& bucket : detail::plan_buckets({&tensors, 1}, bucket_bytes)) {
    if (!tensors[bucket[0]].defined()) continue;
    at::Tensor joined;
    for (size_t i = 0; i < devices.size(); ++i) {
      if (tensors[bucket[0]].device() == devices[i].get()) continue;
      if (!joined.defined()) joined = detail::join(bucket, tensors);
      detail::separate(bucket, send(joined, devices[i]), tensors, copies[i]);
    }
  }
  return copies;
}

Tensors reduce_add(const std::vector<Tensors>& terms, Device destination, size_t bucket_bytes) {
  Tensors sums(common_width("crosswire::reduce_add", terms));
  for (size_t j = 0; j < sums.size(); ++j) check_terms(terms, j);
  for (const detail::Bucket& bucket : detail::plan_buckets(terms, bucket_bytes)) {
    at::Tensor sum;
    for (const Tensors& row : terms) add_to(sum, send(detail::join(bucket, row), destination));
    detail::separate(bucket, sum, terms[0], sums);
  }
  return sums;
}

}  // namespace crosswire
