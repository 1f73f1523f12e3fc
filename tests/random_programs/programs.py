"""Writes a random, well-typed TorchScript module, and calls to make on it, from a seed."""

import random
import re
from dataclasses import dataclass, field, replace

import grammar

# The commonest are listed twice.
KINDS = [*grammar.ANNOTATIONS, "int", "ints", "vec", "vec", "mat"]
PLACEHOLDER = re.compile(r"<([~=]?)([a-z]+)>")


@dataclass(frozen=True)
class Variable:
    name: str
    kind: str
    is_assignable: bool = True
    # An attribute that is neither written nor handed out, so that the optimiser may freeze it.
    is_stable: bool = False


@dataclass(frozen=True)
class Method:
    name: str
    parameters: list[str]
    result: str


@dataclass
class ModuleSource:
    """Each attribute is a name, an annotation and a Python expression."""

    attributes: list[tuple[str, str, str]] = field(default_factory=list)
    methods: str = grammar.HELPERS
    child: "ModuleSource | None" = None

    def __str__(self):
        lines = [f"self.{name}: {kind} = {value}" for name, kind, value in self.attributes]
        child = f"# self.child\n{self.child}\n# self\n" if self.child else ""
        return child + "\n".join(lines) + "\n" + self.methods


@dataclass
class Program:
    module: ModuleSource
    calls: list[tuple[str, str]]  # A method, and its arguments as a Python expression.
    keeps_source: bool  # Whether to export it with debug records.

    def __str__(self):
        return f"{self.module}\n" + "\n".join(f"{name}(*{args})" for name, args in self.calls)


@dataclass(frozen=True)
class Scope:
    variables: list[Variable]
    result: str = "int"
    depth: int = 0
    loops: int = 0
    allows_stable: bool = False

    def nested(self, *variables, loops=0):
        return replace(
            self,
            variables=[*self.variables, *variables],
            depth=self.depth + 1,
            loops=self.loops + loops,
        )


def indented(lines):
    return ["    " + line for line in lines]


class ModuleWriter:
    def __init__(self, rng, is_top):
        self.rng = rng
        # With few kinds, and many constants, the same values meet more often.
        self.kinds = rng.sample(KINDS, rng.choice([2, 4, 8, len(KINDS)]))
        self.constant_share = rng.choice([0.05, 0.3])
        self.source = ModuleSource()
        self.attributes = []
        self.methods = []
        self.callable = []
        self.name_count = 0
        self.convolutions_left = 0
        self.has_convolutions = is_top and rng.random() < 0.4
        self.writes_weights = self.has_convolutions and rng.random() < 0.15
        if is_top and rng.random() < 0.5:
            self.adopt(ModuleWriter(rng, is_top=False))
        self.write_attributes(rng.randint(5, 12) if is_top else 3)
        names = ["other", "forward"] if is_top else ["step"]
        for name in names:
            self.write_method(name, rng.randint(4, 9) if name == "forward" else rng.randint(1, 4))
        if is_top:
            self.write_state()

    def adopt(self, child):
        self.source.child = child.source
        for each in child.attributes:
            self.attributes.append(replace(each, name=each.name.replace("self", "self.child")))
        self.callable += [replace(each, name=f"child.{each.name}") for each in child.methods]

    def new_name(self, kind):
        self.name_count += 1
        return f"{kind}{self.name_count}"

    def literal(self, kind):
        return self.expression(kind, Scope([]), 0)

    def write_attributes(self, count):
        for name, template in grammar.WEIGHTS.items():
            self.source.attributes.append((name, "Tensor", self.fill(template, Scope([]), 0)))
        self.source.attributes.append(("seen", "List[str]", "[]"))
        matrices = []
        for kind in ["bool", *self.rng.choices(self.kinds, k=count)]:
            name, value = self.new_name(kind), self.literal(kind)
            if matrices and kind in ("vec", "mat") and self.rng.random() < 0.7:
                views = ["[1]", "[:, 2]"] if kind == "vec" else ["", ".t()"]
                value = self.rng.choice(matrices) + self.rng.choice(views)
            if kind == "mat":
                matrices.append(f"self.{name}")
            self.source.attributes.append((name, grammar.ANNOTATIONS[kind], value))
            is_stable = self.rng.random() < 0.4
            self.attributes.append(Variable(f"self.{name}", kind, not is_stable, is_stable))

    def write_method(self, name, length):
        kinds = self.rng.choices(self.kinds, k=self.rng.randint(1, 3))
        if self.has_convolutions:
            kinds.append("image")
        method = Method(name, ["int", *kinds], self.rng.choice(self.kinds))
        parameters = [Variable(self.new_name(kind), kind) for kind in method.parameters]
        scope = Scope([*self.attributes, *parameters], method.result)
        self.convolutions_left = 2 if self.has_convolutions else 0

        # Convolutions multiply, so what they stored in the last call is cut back.
        body = [
            f"{each.name}.clamp_(-9, 9)"
            for each in self.attributes
            if each.kind == "image" and not each.is_stable
        ]
        body += self.block(scope, length)
        # This shows a wrong value that the result does not depend on.
        digests = [
            grammar.DIGESTS[each.kind].replace("X", each.name)
            for each in scope.variables[len(self.attributes) :]
            if each.kind in grammar.DIGESTS and self.rng.random() < 0.6
        ]
        body += [f"self.seen.append({digest})" for digest in digests]
        body.append(f"return {self.expression(method.result, scope)}")
        declared = "".join(f", {v.name}: {grammar.ANNOTATIONS[v.kind]}" for v in parameters)
        header = f"def {name}(self{declared}) -> {grammar.ANNOTATIONS[method.result]}:"
        self.source.methods += "\n".join([header, *indented(body), ""])
        self.methods.append(method)
        self.callable.append(method)

    def write_state(self):
        weights = [Variable(f"self.{name}", "vec") for name in grammar.WEIGHTS]
        copies = [
            grammar.SNAPSHOTS.get(each.kind, "X").replace("X", each.name)
            for each in [*self.attributes, *weights]
        ]
        copies += ["self.seen", "self.child.seen"] if self.source.child else ["self.seen"]
        self.source.methods += f"def state(self):\n    return {', '.join(copies)}\n"

    def fill(self, template, scope, size):
        def replacement(match):
            mode, kind = match.groups()
            if kind in grammar.CHOICES:
                return self.rng.choice(grammar.CHOICES[kind])
            if mode == "=":
                return self.place(kind, scope)
            return self.expression(
                kind, replace(scope, allows_stable=True) if mode else scope, size
            )

        return PLACEHOLDER.sub(replacement, template)

    def place(self, kind, scope):
        places = [each for each in scope.variables if each.kind == kind and each.is_assignable]
        return self.rng.choice(places).name

    def expression(self, kind, scope, size=2):
        roll = self.rng.random
        if size > 0 and roll() < self.constant_share:
            constants = [each for each in scope.variables if each.is_stable]
            scope = replace(scope, variables=constants)
        if size > 0 and roll() < 0.65:
            return self.fill(self.compound(kind), scope, size - 1)
        may_be_stable = scope.allows_stable or kind in grammar.IMMUTABLE or roll() < 0.03
        names = [
            each.name
            for each in scope.variables
            if each.kind == kind and (may_be_stable or not each.is_stable)
        ]
        if names and roll() < 0.85:
            # Recent variables are the likelier, so that values flow on.
            return names[max(self.rng.randrange(len(names)) for _ in range(2))]
        text = self.fill(self.rng.choice(grammar.LITERALS[kind]), scope, 0)
        return f"({text})" if text.startswith("-") else text

    def compound(self, kind):
        roll = self.rng.random
        if kind in grammar.RISKY_EXPRESSIONS and roll() < 0.015:
            return self.rng.choice(grammar.RISKY_EXPRESSIONS[kind])
        if roll() < 0.07:
            return f"(<{kind}> if <bool> else <{kind}>)"
        return self.rng.choice(grammar.EXPRESSIONS[kind] or grammar.LITERALS[kind])

    def block(self, scope, length=None):
        """Adds the variables that it declares to `scope`."""
        writers = {self.declare: 5, self.assign: 4, self.mutate: 6, self.unpack: 1, self.swap: 1}
        if scope.depth < 3:
            writers |= {self.branch: 3, self.leave: 1 + 2 * scope.loops, self.refine: 1}
        if scope.depth < 3 and scope.loops < 2:
            writers[self.loop] = 3
        if self.callable and scope.loops == 0:
            writers[self.call] = 1
        lines = []
        for _ in range(length or self.rng.randint(1, 3)):
            writers[self.convolve] = 8 if self.convolutions_left and scope.loops == 0 else 0
            lines += self.rng.choices(list(writers), list(writers.values()))[0](scope)
        return lines

    def bind(self, scope, kind, value):
        variable = Variable(self.new_name(kind), kind)
        scope.variables.append(variable)
        return f"{variable.name} = {value}"

    def declare(self, scope):
        kind = self.rng.choice(self.kinds)
        return [self.bind(scope, kind, self.expression(kind, scope))]

    def assign(self, scope):
        target = self.rng.choice([each for each in scope.variables if each.is_assignable])
        return [f"{target.name} = {self.expression(target.kind, scope)}"]

    def mutate(self, scope):
        if self.writes_weights and self.rng.random() < 0.3:
            return [self.rng.choice(grammar.WEIGHT_WRITES)]
        is_risky = self.rng.random() < 0.04
        templates = grammar.RISKY_STATEMENTS if is_risky else grammar.STATEMENTS
        # Changing a temporary shows little, so the kinds that have a variable are preferred.
        targets = tuple(f"<{each.kind}>" for each in scope.variables if not each.is_stable)
        weights = [5 if each.startswith(targets) or each[0] != "<" else 1 for each in templates]
        template = self.rng.choices(templates, weights)[0]
        return [self.fill(template, scope, self.rng.randint(0, 1))]

    def unpack(self, scope):
        source, kinds = self.rng.choice(
            [
                ("<pair>", ["int", "vec"]),
                ("<record>", ["ints", "str"]),
                ("<mat>.unbind(<axis>)", ["vec"] * 3),
            ]
        )
        value = self.fill(source, scope, 1)
        targets = [Variable(self.new_name(kind), kind) for kind in kinds]
        scope.variables.extend(targets)
        return [f"{', '.join(each.name for each in targets)} = {value}"]

    def swap(self, scope):
        kind = self.rng.choice([each.kind for each in scope.variables if each.is_assignable])
        first, second = self.place(kind, scope), self.place(kind, scope)
        return [f"{first}, {second} = {second}, {first}"]

    def call(self, scope):
        method = self.rng.choice(self.callable)
        arguments = ", ".join(self.expression(kind, scope, 1) for kind in method.parameters)
        return [self.bind(scope, method.result, f"self.{method.name}({arguments})")]

    def condition(self, scope):
        """A test of a variable, which the compiler cannot decide, or sometimes of anything."""
        return self.fill("<=int> % 3 == 1" if self.rng.random() < 0.3 else "<bool>", scope, 2)

    def branch(self, scope):
        lines = [f"if {self.condition(scope)}:", *indented(self.block(scope.nested()))]
        if self.rng.random() < 0.5:
            lines += ["else:", *indented(self.block(scope.nested()))]
        return lines

    def leave(self, scope):
        exits = [f"return <{scope.result}>"] * 4 + ["break", "continue"] * 4 * scope.loops
        inner = scope.nested()
        lines = self.block(inner, 1) if self.rng.random() < 0.3 else []
        template = self.rng.choice([*exits, self.rng.choice(grammar.RAISES)])
        return [f"if {self.condition(scope)}:", *indented([*lines, self.fill(template, inner, 1)])]

    def refine(self, scope):
        name = self.new_name("unknown")
        if self.rng.random() < 0.5:
            kind, test = "int", f"{name} is not None"
            lines = [f"{name} = {self.expression('maybe', scope)}"]
        else:
            kinds = self.rng.sample(["int", "float", "str", "ints", "vecs", "counts", "vec"], 2)
            kind = self.rng.choice(kinds)
            test = f"isinstance({name}, {grammar.ANNOTATIONS[kind]})"
            either = "{} = self.either(<=int> % 2 == 0, <{}>, <{}>)".format(name, *kinds)
            lines = [self.fill(either, scope, 1)]
        inner = scope.nested()
        return [
            *lines,
            f"if {test}:",
            *indented([self.bind(inner, kind, name), *self.block(inner)]),
        ]

    def loop(self, scope):
        kind, source = self.rng.choice(
            [
                ("int", "range(<int> % 4)"),
                ("int", "range(3, <digit> % 3, -1)"),
                ("int", "<~ints>[:3]"),
                ("vec", "<vecs>[:3]"),
                ("str", "<~counts>.keys()[:3]"),
                ("int", None),
                ("int", None),
            ]
        )
        name = self.new_name(kind)
        body = indented(self.block(scope.nested(Variable(name, kind, False), loops=1)))
        if source:
            return [f"for {name} in {self.fill(source, scope, 1)}:", *body]
        test = self.fill(self.rng.choice(["", " and <bool>"]), scope, 1)
        return [f"{name} = 0", f"while {name} < 3{test}:", f"    {name} += 1", *body]

    def convolve(self, scope):
        self.convolutions_left -= 1
        steps = [
            grammar.BATCH_NORM,
            self.rng.choice(grammar.RESIDUALS),
            self.rng.choice(grammar.ACTIVATIONS),
        ]
        if self.rng.random() < 0.15:
            self.rng.shuffle(steps)
        name = self.new_name("image")
        lines = [f"{name} = {self.fill(self.rng.choice(grammar.CONVOLUTIONS), scope, 1)}"]
        for step in steps:
            if self.rng.random() < 0.1:
                lines += [f"if {name}.dim() != 4:", "    raise ValueError('expected 4D input')"]
            if self.rng.random() < 0.1:
                lines.append(self.bind(scope, "image", name))
            if self.rng.random() < 0.7:
                lines.append(f"{name} = {self.fill(step.replace('X', name), scope, 0)}")
        scope.variables.append(Variable(name, "image"))
        if self.rng.random() < 0.5:
            view = self.fill(self.rng.choice(["[0, <axis>]", ".flatten(0, 2)[2:5]"]), scope, 0)
            lines.append(self.bind(scope, "mat", name + view))
        return lines


def generate(seed):
    rng = random.Random(seed)
    writer = ModuleWriter(rng, is_top=True)
    other, forward = writer.methods
    calls = []
    for method in [forward, *rng.choices([forward, forward, other], k=3)]:
        arguments = ", ".join(writer.literal(kind) for kind in method.parameters)
        # PyTorch's Python binding cannot pass an empty list.
        calls.append((method.name, f"[{arguments.replace(grammar.EMPTY_LIST, '[0]')}]"))
    return Program(writer.source, [*calls, ("state", "[]")], keeps_source=rng.random() < 0.5)
