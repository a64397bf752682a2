// C++ can read a tensor through data_ptr() or an accessor, and the dispatcher never hears of it.
// Each of those asks the tensor, virtually, whether it has storage. So a traced function is handed
// a subclass that takes note. In every other way it is the real tensor, autograd history included:
// a trace that must be given up has still computed the right result.
#pragma once

#include <ATen/core/Tensor.h>

#include <atomic>
#include <memory>

namespace crosswire::detail {

// Shared by one trace's tensors, which may outlive it or be used in other threads.
struct Watch {
  // True while the function's own code runs, and not an operator or the tracer.
  std::atomic<bool> armed = false;
  std::atomic<const char*> obstacle = nullptr;

  void note(const char* what) {
    const char* none = nullptr;
    if (armed) obstacle.compare_exchange_strong(none, what);
  }
};

class Watched final : public c10::TensorImpl {
 public:
  // Takes the place of an operator's result, which must be an ordinary tensor.
  static at::Tensor replace(at::Tensor result, const std::shared_ptr<Watch>& watch);
  // A view of an input, which the caller holds too.
  static at::Tensor stand_in_for(const at::Tensor& original, const std::shared_ptr<Watch>& watch);

  // Null unless it belongs to that trace.
  static Watched* of(const at::Tensor& tensor, const Watch& watch);

  Watched(const c10::TensorImpl& model, std::shared_ptr<Watch> watch);

  // Undefined unless this is a stand-in.
  const at::Tensor& original() const { return original_; }
  // After an operator that may have changed the original's sizes or storage.
  void follow_original();
  // Notes hooks and new leaves, which a replay would lack.
  void check_autograd() const;

  bool has_storage() const override;
  const c10::Storage& storage() const override;
  void release_resources() override;
  void shallow_copy_from(const c10::intrusive_ptr<TensorImpl>& other) override;
  c10::intrusive_ptr<TensorImpl> shallow_copy_and_detach(const c10::VariableVersion& version,
                                                         bool may_change) const override;
  c10::intrusive_ptr<TensorImpl> shallow_copy_and_detach(c10::VariableVersion&& version,
                                                         bool may_change) const override;

  int32_t value = -1;  // In the graph.

 private:
  static at::Tensor take_over(const at::Tensor& tensor, const at::Tensor& original,
                              const std::shared_ptr<Watch>& watch);

  std::shared_ptr<Watch> watch_;
  at::Tensor original_;
};

}  // namespace crosswire::detail
