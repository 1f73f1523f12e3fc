#include "tests/support/assembled.h"

#include <sstream>

#include "bytecode/assembly.h"
#include "ops/builtin.h"

namespace litevm::testing {

Value object_with(std::string class_name, std::vector<Value> slots) {
  Value object = Object::make(std::move(class_name));
  object.as_object().slots = std::move(slots);
  return object;
}

Unit assemble_top(std::string_view source, std::vector<Value> attributes,
                  std::vector<Value> constants) {
  return assemble(source, builtin_registry(), object_with("__torch__.Top", std::move(attributes)),
                  std::move(constants));
}

Assembled::Assembled(bool optimize, std::string_view source, std::vector<Value> attributes,
                     std::vector<Value> constants)
    : executable_(compile(assemble_top(source, std::move(attributes), std::move(constants)), {},
                          {.optimize = optimize})) {
  restart();
}

void Assembled::restart() {
  instance_ = std::make_unique<Instance>(executable_, ModuleOptions{.threads = 1});
}

Value Assembled::run(std::string_view method, std::vector<Value> arguments) {
  return instance_->run(*executable_.unit.find_function("__torch__.Top", method),
                        std::move(arguments));
}

size_t Assembled::count(std::string_view part) const {
  const Unit& unit = executable_.unit;
  std::istringstream listing(disassemble(unit, *unit.find_function("__torch__.Top", "forward")));
  size_t found = 0;
  for (std::string line; std::getline(listing, line);)
    found += line.find(part) != std::string::npos ? 1 : 0;
  return found;
}

}  // namespace litevm::testing
