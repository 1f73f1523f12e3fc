"""What random programs are made of: templates, by the kind of value that they give.

In a template, `<kind>` is any expression of that kind, `<~kind>` one that is only read, so that it
may name an attribute that is never written, and `<=kind>` a variable or attribute to assign.

Nothing here is undefined in PyTorch. Values grow by at most a small step for each operation, so
integers never overflow, and tensors hold small whole numbers, whose sums are exact in any order.
What is written into a tensor is always a fresh one, since overlap makes the order matter.
"""

# A vec has 3 elements, a mat is 3x3, and an image is 1x2x3x3.
ANNOTATIONS = {
    "int": "int",
    "float": "float",
    "bool": "bool",
    "str": "str",
    "maybe": "Optional[int]",
    "ints": "List[int]",
    "rows": "List[List[int]]",
    "vecs": "List[Tensor]",
    "counts": "Dict[str, int]",
    "table": "Dict[int, Tensor]",
    "pair": "Tuple[int, Tensor]",
    "record": "Tuple[List[int], str]",
    "vec": "Tensor",
    "mat": "Tensor",
    "image": "Tensor",
}
IMMUTABLE = ("int", "float", "bool", "str", "maybe")

# Leaves that are never expressions of their own.
CHOICES = {
    "axis": ["0", "1", "-1"],
    "index": ["0", "1", "2", "-1", "-3"],
    "divisor": ["2", "3", "5", "-2", "-3"],
    "bound": ["0", "1", "2", "-1", "-2", "7", ""],
    "key": ["'a'", "'b'", "'c'"],
    "compare": ["<", "<=", "==", "!=", ">", ">="],
    "digit": [str(number) for number in range(-4, 8)],
}

EMPTY_LIST = "torch.jit.annotate(List[int], [])"
# Valid both in Python, for attributes and arguments, and in TorchScript.
LITERALS = {
    "int": ["<digit>"],
    "float": ["<digit>.0", "<digit>.5"],
    "bool": ["True", "False"],
    "str": ["<key>", "''", "'ab c'", "'Xy,z'", "'12'"],
    "maybe": [
        "torch.jit.annotate(Optional[int], None)",
        "[<digit>, None][0]",
    ],
    "ints": ["[<int>]", "[<int>, <int>, <int>]", EMPTY_LIST],
    "rows": ["[<ints>]", "[<ints>, <ints>]"],
    "vecs": ["[<vec>]", "[<vec>, <vec>]"],
    "counts": ["{'a': <int>}", "{'b': <int>, 'a': <int>}"],
    "table": ["{0: <vec>}", "{2: <vec>, 0: <vec>}"],
    "pair": ["(<int>, <vec>)"],
    "record": ["(<ints>, <str>)"],
    "vec": ["torch.full([3], <digit>.0)", "(torch.arange(3.0) + <digit>)"],
    "mat": ["torch.ones([3, 3])", "(torch.arange(9.0) - <digit>).view(3, 3)"],
    "image": [
        "(torch.arange(18.0) % 5 - 2).view(1, 2, 3, 3)",
        "(torch.arange(18.0) % 7 - 3).view(1, 3, 3, 2).permute(0, 3, 1, 2)",
    ],
}

# Lists of lists and of tensors are never empty, and a table always has the key 0.
EXPRESSIONS = {
    "int": [
        "(<int> + <int> % 5)",
        "(<int> - <digit>)",
        "(<int> * <int> % 23)",
        "(<int> // <divisor>)",
        "(<int> % <divisor>)",
        "(-abs(<int>))",
        "(<int> & <int>)",
        "abs(<int>)",
        "min(<int>, <int>)",
        "max(<int>, <int>)",
        "int(<float>)",
        "int(<bool>)",
        "len(<str>)",
        "<str>.find(<key>)",
        "len(<~ints>)",
        "len(<~vecs>)",
        "len(<~counts>)",
        "(sum(<~ints>) % 11)",
        "(<~ints> + [<int>])[0]",
        "<~ints>.count(<digit>)",
        "<~counts>.get(<key>, <int>)",
        "<~pair>[0]",
        "int(<~vec>[<index>])",
        "(int(<~mat>.sum()) % 13)",
        "<~mat>.stride(<axis>)",
        "<~image>.stride(1)",
        "<~image>.size(<index>)",
        "self.or_else(<maybe>, <int>)",
    ],
    "float": [
        "(<float> + <digit>.5)",
        "(<float> - <int> % 3)",
        "(<float> * <float> % 8.0)",
        "(<float> / 2)",
        "(<int> / 4)",
        "(<float> // 2.0)",
        "float(<int>)",
        "(float(<~vec>.max()) + 0.0)",
    ],
    "bool": [
        "(<int> <compare> <int>)",
        "(<int> % 2 == 0)",
        "(<float> <compare> <float>)",
        "(<float> <compare> <int>)",
        "(<str> <compare> <str>)",
        "(not <bool>)",
        "(<bool> and <bool>)",
        "(<bool> or <bool>)",
        "self.is_absent(<maybe>)",
        "(<int> in <~ints>)",
        "(<key> in <~counts>)",
        "(<~ints> == <~ints>)",
        "(<~ints> is <~ints>)",
        "(<~vec> is <~vec>)",
        "<str>.startswith(<key>)",
        "bool(<~vec>.sum() <compare> <int>)",
        "bool((<~mat> > <digit>).any())",
        "<~mat>.is_contiguous()",
        "<~image>.is_contiguous()",
        "self.training",
    ],
    "str": [
        "(<str> + <str>)[:6]",
        "<str>[<bound>:<bound>]",
        "<str>.upper()",
        "<str>.strip()",
        "<str>.replace(<key>, 'z')",
        "str(<int>)",
        "'{}:{}'.format(<int>, <bool>)",
        "'-'.join(<str>.split(','))",
        "<~record>[1]",
    ],
    "maybe": ["self.only_if(<bool>, <int>)", "<~counts>.get(<key>)"],
    "ints": [
        "(<~ints> + <~ints>[:2])",
        "<~ints>[<bound>:<bound>]",
        "<~ints>.copy()",
        "sorted(<~ints>)",
        "([<int>] * 2)",
        "[each % 3 for each in <~ints>]",
        "list(<~counts>.values())",
        "<~mat>.size()",
        "<rows>[0]",
        "<rows>[-1]",
        "<record>[0]",
    ],
    "rows": ["<rows>[:2]", "(<rows>[:2] * 2)"],
    "vecs": [
        "<vecs>[:2]",
        "(<vecs> + [<vec>])",
        "<mat>.unbind(<axis>)",
        "list(<table>.values())",
    ],
    "counts": ["<~counts>.copy()"],
    "table": ["<table>.copy()"],
    "pair": ["(<int>, <vec>, <bool>)[:2]"],
    "record": [],
    "vec": [
        "(<~vec> + <~vec>.clamp(-2, 2))",
        "(<~vec> * <~vec>.clamp(-1, 1))",
        "(<~vec> - <int> % 3)",
        "(-<~vec>)",
        "<~vec>.relu()",
        "<~vec>.clone()",
        "<~mat>.sum(<axis>).clamp(-9, 9)",
        "torch.where(<~vec> > <digit>, <~vec>, <~vec>)",
        "torch.cat([<~vec>, <~vec>])[1:4]",
        "<~vec>[torch.arange(3) // 2]",
        "torch.zeros_like(<~vec>)",
        "<vec>.contiguous()",
        "<vec>.float()",
        "<vec>.detach()",
        "<vec>.neg_()",
        "torch.dropout(<vec>, 0.5, False)",
        "<mat>[<index>]",
        "<mat>[:, <index>]",
        "<mat>[<int> % 3]",
        "<mat>.reshape(-1)[2:5]",
        "<mat>.flatten()[::4]",
        "<vecs>[0]",
        "<vecs>[-1]",
        "<table>[0]",
        "<table>.get(<int> % 3, <vec>)",
        "<pair>[1]",
    ],
    "mat": [
        "(<~mat> + <~vec>.clamp(-2, 2))",
        "(<~mat> - <~mat>.clamp(-2, 2))",
        "<~mat>.abs()",
        "<~mat>.clone()",
        "torch.stack([<~vec>, <~vec>, <~vec>], <axis>)",
        "torch.nn.functional.linear(<~mat>, self.matrix, self.shift).clamp(-9, 9)",
        "<mat>.t()",
        "<mat>.contiguous()",
        "<mat>.unsqueeze(0).squeeze(0)",
        "<mat>.relu_()",
        "<image>[0, <axis>]",
        "<image>.reshape(6, 3)[1:4]",
    ],
    "image": [
        "<~image>.relu()",
        "(<~image> - 1)",
        "(<~image> + <~mat>.clamp(-1, 1))",
        "<~image>.clone()",
        "<image>.contiguous()",
        "<image>.transpose(2, 3)",
        "torch.dropout(<image>, 0.5, False)",
        "torch.max_pool2d(<~image>, [3, 3], [1, 1], [1, 1])",
        "torch.cat([<~image>, <~image>], 1)[:, 1:3]",
    ],
}

# These fail for some values.
RISKY_EXPRESSIONS = {
    "int": ["<~ints>[<int>]", "<~counts>[<str>]", "(<int> // <int>)", "<ints>.pop()"],
    "str": ["<str>[<int>]"],
    "vec": ["<mat>[<int>]", "<vecs>[<int>]", "<table>[<int>]", "<mat>.view(-1)[:3]"],
    "mat": ["<image>.view(6, 3)[:3]", "(<~mat> + torch.ones([<int> % 3 + 1]))"],
}

STATEMENTS = [
    "<=int> += <int> % 4",
    "<ints>.append(<int>)",
    "<ints>.extend(<~ints>[:2])",
    "<ints>.insert(<digit>, <int>)",
    "<ints>.reverse()",
    "<ints>.sort()",
    "<ints>.clear()",
    "<rows>.append(<ints>)",
    "<rows>[0] = <ints>",
    "<vecs>.append(<vec>)",
    "<vecs>[-1] = <vec>",
    "<counts>[<str>] = <int>",
    "<counts>.pop(<key>, 0)",
    "<counts>.update(<~counts>.copy())",
    "<table>[<int> % 3] = <vec>",
    "<vec>.add_(<~vec>.clamp(-2, 2))",
    "<vec>.copy_(<~vec>.clone())",
    "<vec>.fill_(<int> % 5)",
    "<vec>[<index>] = <digit>.0",
    "<vec>.masked_fill_(<~vec> > 0, <digit>)",
    "<mat>.mul_(<~vec>.clamp(-1, 1))",
    "<mat>.clamp_(-1, 3)",
    "<mat>[<index>] = <~vec>.clone()",
    "<mat>[1:, :2].zero_()",
    "<mat>[<~mat> < 0] = <digit>.0",
    "<image>.sub_(1)",
    "<image>.relu_()",
    "torch.add(<~vec>.clone(), <~vec>.clamp(-2, 2), out=<vec>)",
    "torch.neg(<~mat>.clone(), out=<mat>)",
]

RISKY_STATEMENTS = [
    "assert <bool>, 'failed with {}'.format(<int>)",
    "assert <bool> or <bool>",
    "<ints>[<int>] = <int>",
    "<ints>.remove(<int>)",
    "<counts>.pop(<str>)",
]

RAISES = ["raise ValueError(<str>)", "raise RuntimeError('got {}'.format(<~ints>))"]

# Steps after a convolution, in which X is the result so far. Batch norm's scale is a whole number.
CONVOLUTIONS = [
    "torch.conv2d(<~image>, self.kernel, self.bias, [1, 1], [1, 1])",
    "torch.conv2d(<~image>, self.kernel, None, [1, 1], [1, 1])",
    "torch.conv2d(<~image>, self.kernel[:, :, 1:2, 1:2], self.bias)",
    "torch.conv2d(<~image>, self.kernel[:, :1], self.bias, [1, 1], [1, 1], [1, 1], 2)",
]
BATCH_NORM = (
    "torch.batch_norm(X, self.gain, self.bias, self.mean, self.variance, False, 0.1, 1.0, True)"
)
RESIDUALS = [
    "X + <~image>",
    "<~image> + X",
    "X.add_(<~image>)",
    "<image>.add_(X)",
    "X + <~mat>",
    "torch.add(X, <~image>, alpha=2)",
]
ACTIVATIONS = [
    "X.relu()",
    "X.relu_()",
    "X.clamp(-3, 5)",
    "torch.clamp_(X, -4.0, 4.0)",
    "X.clamp_min(-1)",
]
WEIGHTS = {
    "kernel": "torch.tensor([0., 1, 0, 0, <axis>, 0, -1] * 6)[3:39].view(2, 2, 3, 3).clone()",
    "bias": "torch.tensor([<digit>.0, <digit>.0])",
    "gain": "torch.tensor([2.0, -4.0])",
    "mean": "torch.tensor([<digit>.0, 1.0])",
    "variance": "torch.tensor([3.0, 3.0])",
    "matrix": "(torch.arange(9.0) % 4 - 1).view(3, 3)",
    "shift": "torch.tensor([<digit>.0, 0.0, 1.0])",
}
WEIGHT_WRITES = ["self.kernel[0].neg_()", "self.mean.neg_()", "self.bias = -self.bias"]

HELPERS = """\
def only_if(self, wanted: bool, number: int) -> Optional[int]:
    if wanted:
        return number
    return None
def either(self, takes_first: bool, first: Any, second: Any) -> Any:
    if takes_first:
        return first
    return second
def is_absent(self, number: Optional[int]) -> bool:
    return number is None
def or_else(self, number: Optional[int], fallback: int) -> int:
    return fallback if number is None else number
"""

# A value with the same contents that shares nothing with X.
SNAPSHOTS = {
    "ints": "[each for each in X]",
    "rows": "[[each for each in row] for row in X]",
    "vecs": "[each.clone() for each in X]",
    "counts": "[(key, X[key]) for key in X.keys()]",
    "table": "[(key, X[key].clone()) for key in X.keys()]",
    "pair": "(X[0], X[1].clone())",
    "record": "([each for each in X[0]], X[1])",
    "vec": "X.clone()",
    "mat": "X.clone()",
    "image": "X.clone()",
}

# A string that changes with X.
DIGESTS = {
    **dict.fromkeys(["int", "float", "bool", "str", "maybe", "ints", "rows", "counts"], "str(X)"),
    "vec": "str(int(X[0] + X[1] * 3 - X[2]))",
    "mat": "str(int(X.sum() + X[0, 1]))",
    "image": "str(int(X.sum() + X[0, 1, 0, 2]))",
}
