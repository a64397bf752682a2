#include "crosswire/compile.h"

#include <c10/core/StreamGuard.h>
#include <torch/csrc/autograd/custom_function.h>
#include <torch/library.h>

#include <future>

#include "cases/reference/_models.h"
#include "crosswire/backend.h"
#include "crosswire/compile_cache.h"
#include "crosswire/compiler/plan.h"

namespace crosswire::cases {
namespace {

using OneTensor = std::function<at::Tensor(const at::Tensor&)>;

CompileOptions quiet() {
  return {.on_fallback = [](const std::string&) {}};
}

// Calls both thrice, with other data each time, and returns why the compiled one ran eagerly.
std::string compare_with_eager(const OneTensor& function, bool grad = true) {
  const auto compiled = compile(function, quiet());
  for (int call = 0; call < 3; ++call) {
    const at::Tensor x = random_on(gpu(1), {4, 4}).requires_grad_(grad);
    const auto result_of = [&](const OneTensor& callee) {
      at::Generator(at::globalContext().defaultGenerator(at::kCPU)).set_current_seed(call);
      at::Generator(at::globalContext().defaultGenerator(gpu(1))).set_current_seed(call);
      const at::Tensor own = x.clone();
      const at::Tensor output = callee(own);
      Tensors seen = {output, own};
      if (output.requires_grad()) seen.push_back(gradients_of(output, {x})[0]);
      return seen;
    };
    expect_all_close(result_of(compiled), result_of(function));
  }
  return c10::Join("; ", compiled.stats().fallbacks);
}

struct Reverse : torch::autograd::Function<Reverse> {
  static at::Tensor forward(torch::autograd::AutogradContext*, const at::Tensor& x) {
    return x * 1;
  }
  static Tensors backward(torch::autograd::AutogradContext*, const Tensors& grads) {
    return {-grads[0]};
  }
};

TEST(Compile, ReplaysWithoutCallingTheFunction) {
  int calls = 0;
  const auto both = compile([&](const at::Tensor& x, const at::Tensor& absent) {
    ++calls;
    return std::tuple(x + 1, absent);
  });
  for (int call = 0; call < 3; ++call) {
    const auto [sum, absent] = both(at::full({2}, call, gpu(1)), {});
    EXPECT_CLOSE(sum, at::full({2}, call + 1));
    EXPECT_FALSE(absent.defined());
  }
  EXPECT_EQ(calls, 1);
}

TEST(Compile, ReplaysWhatModelsDo) {
  using at::indexing::Slice;
  const auto inner = compile([](const at::Tensor& x) { return x.sin(); });
  const std::vector<OneTensor> functions = {
      [](const at::Tensor& x) { return x; },
      [](const at::Tensor& x) { return x.mul_(2); },
      [](const at::Tensor& x) { return x.t_().unsqueeze_(0) * x.dim(); },
      [](const at::Tensor& x) { return at::dropout(x, 0.5, true) + at::rand_like(x); },
      [](const at::Tensor& x) { return x.index({Slice(), at::arange(2, gpu(1))}); },
      [](const at::Tensor& x) { return std::get<0>(x.sort()) + at::stack(x.unbind(1)); },
      [](const at::Tensor& x) { return at::gelu(at::layer_norm(x, {4}), "tanh").softmax(0); },
      [](const at::Tensor& x) { return at::scaled_dot_product_attention(x, x, x.cos()); },
      [](const at::Tensor& x) {
        return x + torch::ones({4}, x.options()) + torch::randn({4}, x.options());
      },
      [](const at::Tensor& x) {
        const at::Tensor y = x.exp() * 1;
        y.diagonal().mul_(x[0]);
        return y;
      },
      [](const at::Tensor& x) {
        const at::Tensor single = x.to(at::kFloat);
        const ModesGuard half({.autocast = at::kHalf});
        return single.mm(single);
      },
      [&](const at::Tensor& x) { return inner(x) + 1; }};
  for (size_t i = 0; i < functions.size(); ++i) {
    SCOPED_TRACE(i);
    EXPECT_EQ(compare_with_eager(functions[i]), "");
  }
}

TEST(Compile, FallsBackWithTheRightResultAndGradient) {
  const std::vector<std::pair<std::string, OneTensor>> functions = {
      {"custom autograd function", [](const at::Tensor& x) { return Reverse::apply(x).sin(); }},
      {"custom autograd function", [](const at::Tensor& x) { return Reverse::apply(x.sin()); }},
      {"a hook",
       [](const at::Tensor& x) {
         const at::Tensor y = x.sin();
         y.register_hook([](const at::Tensor& grad) { return grad * 3; });
         return y + 1;
       }},
      {"outside the dispatcher", [](const at::Tensor& x) { return x * x.data(); }},
      {"outside the dispatcher",
       [](const at::Tensor& x) {
         return std::async(std::launch::async, [&] { return x.sin(); }).get() + 1;
       }},
      {"from_blob",
       [](const at::Tensor& x) {
         double local = 3;
         return x + at::from_blob(&local, {1}, at::kDouble).to(x.device());
       }},
      {"a hook",
       [](const at::Tensor& x) {
         x.register_hook([](const at::Tensor& grad) { return grad * 3; });
         return x.sin();
       }},
      {"backward pass", [](const at::Tensor& x) { return gradients_of(x.square(), {x})[0]; }},
      {"a Generator",
       [](const at::Tensor& x) {
         return x + at::rand({1}, at::globalContext().defaultGenerator(at::kCPU)).to(x.device());
       }},
      {"catches an error",
       [](const at::Tensor& x) { return error_of([&] { x.view({5}); }).empty() ? x : -x; }},
      {"current stream",
       [](const at::Tensor& x) {
         const c10::impl::VirtualGuardImpl accelerator(accelerator_type());
         accelerator.getStream(x.device()).synchronize();
         const c10::StreamGuard side(accelerator.getStreamFromGlobalPool(x.device()));
         at::Tensor y = x.sin();
         side.current_stream().synchronize();
         return y;
       }},
      {"sparse", [](const at::Tensor& x) { return x.detach().cpu().to_sparse().to_dense(); }}};
  for (const auto& [reason, function] : functions) {
    SCOPED_TRACE(reason);
    EXPECT_THAT(compare_with_eager(function), testing::HasSubstr(reason));
  }
}

TEST(Compile, SeesAnInputsGradientAndFallsBack) {
  const auto descend = compile([](const at::Tensor& p) { return p.detach() - p.grad(); }, quiet());
  const at::Tensor p = at::ones({2}, gpu(1)).requires_grad_();
  for (const double slope : {3.0, 5.0}) {
    p.mutable_grad() = at::full_like(p, slope);
    EXPECT_CLOSE(descend(p), at::full({2}, 1 - slope));
  }
}

TEST(Compile, CatchesSizesThatAnUntaggedOperatorTakesFromData) {
  torch::Library library(torch::Library::DEF, "crosswire_test", std::nullopt, __FILE__, __LINE__);
  library.def("positives", [](const at::Tensor& x) { return x.masked_select(x.gt(0)); });
  const auto count = [](const at::Tensor& x) {
    const auto op = c10::Dispatcher::singleton().findSchemaOrThrow("crosswire_test::positives", "");
    return at::full({}, op.typed<at::Tensor(const at::Tensor&)>().call(x.clone()).numel());
  };
  const auto pure = compile(count, quiet());
  const auto writing = compile([&](const at::Tensor& x) { return count(x.neg_()); }, quiet());
  pure(at::ones({3}));
  EXPECT_EQ(pure(at::arange(3.0)).item<int>(), 2);
  EXPECT_THAT(pure.stats().fallbacks, testing::ElementsAre(testing::HasSubstr("positives")));
  writing(at::ones({3}));
  EXPECT_ERROR(writing(-at::ones({3})), "stopped halfway");
  EXPECT_EQ(writing(-at::ones({3})).item<int>(), 3);
}

TEST(Compile, KeepsLiteralsThatPrintAlikeApart) {
  const at::Tensor x = at::ones({1}, at::kLong);
  std::vector<CompiledFunction> alive;
  std::set<std::string> digests;
  for (const at::Scalar& value : std::vector<at::Scalar>{1, 1.0, true, 0.0, -0.0, 1 + 1e-15}) {
    alive.push_back(compile([=](const at::Tensor& y) { return y.to(at::kDouble) * value; }));
    alive.back().call(x);
    digests.insert(alive.back().keys_for(x).artifact.digest());
  }
  EXPECT_EQ(digests.size(), alive.size());
}

TEST(Compile, RunsEagerlyPastItsLimitAndSaysSoOnce) {
  CompileOptions options = quiet();
  options.max_traces = 2;
  const auto twice = compile([](const at::Tensor& x) { return x * 2; }, options);
  for (const int size : {1, 2, 3, 4}) EXPECT_CLOSE(twice(at::ones({size})), at::full({size}, 2.0));
  EXPECT_THAT(twice.stats().fallbacks, testing::ElementsAre(testing::HasSubstr("max_traces")));
  EXPECT_TRUE(twice.is_compiled_for({at::ones({2})}));
}

TEST(Compile, IsUsableAfterItsFunctionThrows) {
  const auto product = compile([](const at::Tensor& a, const at::Tensor& b) { return a.mm(b); });
  const at::Tensor x = at::eye(2, gpu(0));
  EXPECT_ERROR(product(x, x.to(gpu(1))), "same device");
  EXPECT_CLOSE(product(x, x), x);
  EXPECT_TRUE(product.is_compiled_for({x, x}));
}

// Which nodes the interpreter runs only once, as a 1 for each.
std::string constants_in(const OneTensor& function) {
  struct Spy final : Backend {
    std::string name() const override { return "spy"; }
    std::string compile(const Graph& graph,
                        const std::vector<std::string>& targets) const override {
      for (const detail::Step& step : detail::make_plan(graph)) marks += step.constant ? '1' : '0';
      return interpreter()->compile(graph, targets);
    }
    std::unique_ptr<Program> load(std::shared_ptr<const Artifact>, const Binding&) const override {
      throw std::runtime_error("only looking");
    }
    mutable std::string marks;
  };
  const auto spy = std::make_shared<Spy>();
  CompileOptions options = quiet();
  options.backend = spy;
  const auto spied = compile(function, options);
  EXPECT_TRUE(spied(random_on(gpu(1), {4, 4})).defined());
  EXPECT_THAT(spied.stats().fallbacks, testing::ElementsAre("the back end failed: only looking"));
  EXPECT_EQ(compare_with_eager(function, /*grad=*/false), "");
  return spy->marks;
}

TEST(Constants, AreOnlyThoseThatNoCallCanChange) {
  const auto ones = [](const at::Tensor& x) { return at::ones({4}, x.options()); };
  EXPECT_EQ(constants_in([&](const at::Tensor& x) { return x + ones(x).mul_(2).sin(); }), "1110");
  EXPECT_EQ(constants_in([&](const at::Tensor& x) { return ones(x).sin().view({2, 2}); }), "100");
  EXPECT_EQ(constants_in([&](const at::Tensor& x) { return ones(x).add_(x[0]).sin(); }), "0000");
  EXPECT_EQ(constants_in([&](const at::Tensor& x) {
              const at::Tensor counter = ones(x);
              const at::Tensor before = x + counter;
              return before * counter.add_(1);
            }),
            "0000");
  EXPECT_EQ(constants_in([&](const at::Tensor& x) {
              const at::Tensor mean = ones(x);
              at::batch_norm(x, {}, {}, mean, ones(x), true, 0.5, 1e-5, false);
              return mean + 0;
            }),
            "0000");
}

}  // namespace
}  // namespace crosswire::cases
