#include "ops/builtin.h"
#include "tests/support/helpers.h"

namespace litevm {
namespace {

// C++ says Any for a `const Value&`, which can hold anything, and does not name classes.
bool can_hold(const Type& cpp, const Type& declared) {
  if (cpp.kind() == TypeKind::Any) return true;
  return cpp.kind() == declared.kind() &&
         std::equal(cpp.arguments().begin(), cpp.arguments().end(), declared.arguments().begin(),
                    declared.arguments().end(), can_hold);
}

void check_each(const std::vector<Type>& cpp, const std::vector<SchemaArgument>& declared) {
  REQUIRE(cpp.size() == declared.size());
  for (size_t i = 0; i < cpp.size(); ++i) {
    INFO(declared[i].name, " is ", declared[i].type.str(), ", but in C++ ", cpp[i].str());
    CHECK(can_hold(cpp[i], declared[i].type));
    if (declared[i].default_value) CHECK(declared[i].type.accepts(*declared[i].default_value));
  }
}

TEST_CASE("every operator's C++ signature agrees with its schema") {
  const std::vector<std::string> names = builtin_registry().names();
  REQUIRE_FALSE(names.empty());
  for (const std::string& name : names) {
    CAPTURE(name);
    const auto found = builtin_registry().find(name);
    CHECK(found->schema().full_name() == name);
    if (found->form() != Operator::Form::Plain) continue;

    Schema schema = found->schema();
    if (schema.is_variadic) schema.arguments.emplace_back();
    const detail::CppSignature signature = found->row().signature();
    check_each(signature.arguments, schema.arguments);
    check_each(signature.results, schema.results);
  }
}

}  // namespace
}  // namespace litevm
