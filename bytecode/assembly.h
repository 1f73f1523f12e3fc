// Register code as text. Tests write it, and `lite_tool disasm` prints it.
//
//   method forward(x, n)            # `self` is implied. `function a.B.f(x)` is for other classes.
//     weight = get_attr<0> self     # The index, where there is one, is a slot or a type.
//     y = aten::mul.Tensor x, $2    # An operator; omitted arguments take their defaults.
//     big = aten::gt.int n, 3       # Inputs are names, literals, or constants by number.
//     jump_unless big -> done
//     y = aten::relu y!             # `!` marks a last use.
//   done:
//     return y
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "bytecode/unit.h"

namespace litevm {

// `root` is the top module and `constants` are $0, $1, ... The result is not verified.
Unit assemble(std::string_view source, const Registry& registry, Value root,
              std::vector<Value> constants = {});

// Gives a comment to print above an instruction, such as its source line, or nothing.
using Annotator = std::function<std::string(const Instruction&)>;

std::string disassemble(const Unit& unit, const Function& function, const Annotator& annotate = {});

}  // namespace litevm
