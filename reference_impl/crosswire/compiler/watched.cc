#include "crosswire/compiler/watched.h"

#include <torch/csrc/autograd/variable.h>

#include "crosswire/modes.h"

namespace crosswire::detail {
namespace {

namespace autograd = torch::autograd;

constexpr const char* kRawAccess =
    "it uses a tensor's memory outside the dispatcher: through data_ptr(), an accessor, data() or "
    "another thread";

// A stand-in is a view, which has no gradient of its own to show.
struct StandInMeta final : autograd::DifferentiableViewMeta {
  using DifferentiableViewMeta::DifferentiableViewMeta;

  const at::Tensor& grad() const override {
    watch->note("it reads an input's grad()");
    return original->grad();
  }
  at::Tensor& mutable_grad() override {
    grad();
    return original->mutable_grad();
  }

  const at::Tensor* original = nullptr;  // Both belong to the tensor that owns this.
  Watch* watch = nullptr;
};

template <class Meta>
std::unique_ptr<Meta> same_view(const at::Tensor& view, const at::Tensor& replacement) {
  const auto* meta = autograd::impl::get_view_autograd_meta(view);
  if (!meta || !meta->has_bw_view()) return nullptr;
  return std::make_unique<Meta>(replacement.unsafeGetTensorImpl(),
                                meta->get_backward_view().chain(view, replacement), std::nullopt,
                                /*shared_view_info=*/true, meta->get_creation_meta());
}

}  // namespace

Watched::Watched(const c10::TensorImpl& model, std::shared_ptr<Watch> watch)
    : TensorImpl(c10::Storage(model.storage()), model.key_set(), model.dtype()),
      watch_(std::move(watch)) {
  copy_tensor_metadata(&model, this, model.version_counter(),
                       /*allow_tensor_metadata_change=*/true);
  refresh_numel();
  refresh_contiguous();
}

at::Tensor Watched::take_over(const at::Tensor& tensor, const at::Tensor& original,
                              const std::shared_ptr<Watch>& watch) {
  const auto impl = c10::make_intrusive<Watched>(*tensor.unsafeGetTensorImpl(), watch);
  at::Tensor watched = at::Tensor::wrap_tensor_impl(impl);
  impl->original_ = original;
  if (!original.defined()) {
    impl->set_autograd_meta(same_view<autograd::DifferentiableViewMeta>(tensor, watched));
  } else if (auto meta = same_view<StandInMeta>(tensor, watched)) {
    meta->original = &impl->original_;
    meta->watch = watch.get();
    impl->set_autograd_meta(std::move(meta));
  }
  if (tensor.grad_fn()) {
    autograd::impl::set_gradient_edge(watched, autograd::impl::gradient_edge(tensor));
  }
  return watched;
}

at::Tensor Watched::replace(at::Tensor result, const std::shared_ptr<Watch>& watch) {
  // Whoever else holds it must see what is done to it in place.
  if (result.use_count() > 1) result = result.alias();
  return take_over(result, {}, watch);
}

at::Tensor Watched::stand_in_for(const at::Tensor& original, const std::shared_ptr<Watch>& watch) {
  // The function may turn grad mode on, and hand the stand-in to an autograd::Function.
  const ModesGuard modes({});
  return take_over(original.alias(), original, watch);
}

Watched* Watched::of(const at::Tensor& tensor, const Watch& watch) {
  auto* watched = dynamic_cast<Watched*>(tensor.unsafeGetTensorImpl());
  return watched && watched->watch_.get() == &watch ? watched : nullptr;
}

void Watched::follow_original() {
  copy_tensor_metadata(original_.unsafeGetTensorImpl(), this, version_counter(), true);
  refresh_numel();
  refresh_contiguous();
}

void Watched::check_autograd() const {
  const auto* meta = static_cast<const autograd::AutogradMeta*>(autograd_meta());
  if (meta && (meta->requires_grad_ || meta->retains_grad_ || meta->cpp_hooks_list_)) {
    watch_->note("it sets requires_grad or a hook on a tensor");
  }
}

bool Watched::has_storage() const {
  watch_->note(kRawAccess);
  return TensorImpl::has_storage();
}

const c10::Storage& Watched::storage() const {
  watch_->note(kRawAccess);
  return TensorImpl::storage();
}

void Watched::release_resources() {
  check_autograd();
  TensorImpl::release_resources();
  original_.reset();
}

void Watched::shallow_copy_from(const c10::intrusive_ptr<TensorImpl>& other) {
  watch_->note("it calls set_data()");
  TensorImpl::shallow_copy_from(other);
  if (original_.defined()) original_.set_data(at::Tensor(shallow_copy_and_detach(0, true)));
}

c10::intrusive_ptr<c10::TensorImpl> Watched::shallow_copy_and_detach(
    const c10::VariableVersion& version, bool may_change) const {
  watch_->note(kRawAccess);
  return TensorImpl::shallow_copy_and_detach(version, may_change);
}

c10::intrusive_ptr<c10::TensorImpl> Watched::shallow_copy_and_detach(c10::VariableVersion&& version,
                                                                     bool may_change) const {
  watch_->note(kRawAccess);
  return TensorImpl::shallow_copy_and_detach(std::move(version), may_change);
}

}  // namespace crosswire::detail
