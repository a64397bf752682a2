#include "crosswire/seams.h"

namespace crosswire {
namespace {

constinit const Rules right_rules;
constinit const Rules* active_rules = &right_rules;
constinit Observer* active_observer = nullptr;
constinit Driver active_driver = nullptr;
constinit GraphMaker active_graph_maker = nullptr;

}  // namespace

const Rules& rules() { return *active_rules; }
Observer* observer() { return active_observer; }
Driver driver() { return active_driver; }
GraphMaker graph_maker() { return active_graph_maker; }

void set_driver(Driver replacement) { active_driver = replacement; }
void set_graph_maker(GraphMaker replacement) { active_graph_maker = replacement; }
void set_rules(const Rules& replacement) { active_rules = &replacement; }
void set_observer(Observer& replacement) { active_observer = &replacement; }

}  // namespace crosswire
