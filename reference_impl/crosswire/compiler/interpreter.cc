#include "crosswire/compiler/replay.h"

namespace crosswire {
namespace {

class Interpreter final : public Backend {
 public:
  std::string name() const override { return "interpreter 1"; }

  std::string compile(const Graph& graph, const std::vector<std::string>&) const override {
    return detail::encode_plan(detail::make_plan(graph));
  }

  std::unique_ptr<Program> load(std::shared_ptr<const Artifact> artifact,
                                const Binding& binding) const override {
    detail::Plan plan = detail::decode_plan(artifact->code, artifact->graph);
    return detail::make_replay(std::move(artifact), std::move(plan), binding);
  }
};

}  // namespace

const std::shared_ptr<const Backend>& interpreter() {
  static const std::shared_ptr<const Backend> instance = std::make_shared<Interpreter>();
  return instance;
}

}  // namespace crosswire
