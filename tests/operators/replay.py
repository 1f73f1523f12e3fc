"""Makes one overload's calls in PyTorch and in litevm, and tallies how they compare."""

import functools
import random
from dataclasses import dataclass, field

import torch

import litevm
from binding import bind, torch_schemas
from calls import DTYPES, StoredTensor, leaves, mapped
from comparison import (
    MismatchError,
    alias_of,
    check_form,
    check_strides,
    check_values,
    memory_spans,
    widened,
)
from free_choices import UNINITIALISED, determined_parts
from litevm import _native

SEED = 7
# Of each overload, in the subset: how many calls of each kind are drawn.
SUBSET = {"main": 12, "other dtypes": 8, "errors": 10}


@dataclass
class Tally:
    results: int = 0  # Calls that gave PyTorch's result.
    errors: int = 0  # Calls that both refused.
    failures: list = field(default_factory=list)  # Each the difference, then the call.


def to_torch(tensor):
    return torch.utils.dlpack.from_dlpack(tensor.export())


def made(stored):
    """Not a view, which autograd would treat differently."""
    view = stored.make()
    return view.new_empty(0).set_(view.untyped_storage(), 0, stored.shape, stored.strides)


def lacks_dtype(error):
    """PyTorch has no kernel for that dtype, so there is nothing to compare a result with."""
    return "not implemented for '" in str(error)


class Overload:
    def __init__(self, full_name):
        self.full_name = full_name
        self.schema = torch_schemas()[full_name]
        self.name = self.schema.name
        self.function, _, tags = torch._C._get_operation_overload(
            self.name, self.schema.overload_name
        )
        self.is_random = torch.Tag.nondeterministic_seeded in tags
        self.keywords = {each.name for each in self.schema.arguments if each.kwarg_only}
        self.out_names = [each.name for each in self.schema.arguments if each.is_out]

    def in_torch(self, arguments):
        if self.is_random:
            torch.default_generator.manual_seed(SEED)
        return self.function(
            *(value for name, value in arguments.items() if name not in self.keywords),
            **{name: value for name, value in arguments.items() if name in self.keywords},
        )

    def in_litevm(self, arguments):
        values = tuple(arguments.values())
        return _native.call_operator(self.full_name, values, SEED, to_torch, torch.device)

    @functools.cached_property
    def functional_forms(self):
        def parameters(schema):
            return [str(each.type) for each in schema.arguments if not each.is_out]

        others = [
            Overload(name)
            for name, schema in torch_schemas().items()
            if schema.name == self.name and not any(each.is_out for each in schema.arguments)
        ]
        return sorted(others, key=lambda each: parameters(each.schema) != parameters(self.schema))

    def destinations(self, call):
        """For an `out` form: tensors like the functional form's results. None if it has none."""
        for form in self.functional_forms:
            if (stored := bind(call, form.schema)) is None:
                continue
            try:
                results = form.in_torch(mapped(stored, StoredTensor, StoredTensor.make))
            except Exception:
                return None
            results = results if isinstance(results, tuple) else (results,)
            if len(results) != len(self.out_names) or not leaves(results, torch.Tensor):
                return None
            if any(each.dtype not in DTYPES for each in leaves(results, torch.Tensor)):
                return None
            ones = mapped(results, torch.Tensor, lambda x: torch.ones(x.shape, dtype=x.dtype))
            outs = mapped(ones, torch.Tensor, StoredTensor.of)
            return dict(zip(self.out_names, outs, strict=True))
        return None

    def arguments_for(self, call):
        stored = bind(call, self.schema)
        if self.out_names and set(self.out_names) <= call.kwargs.keys():
            return stored | {name: call.kwargs[name] for name in self.out_names}
        if self.out_names:
            outs = self.destinations(call)
            return outs and stored | outs
        return stored

    def exact_parts(self, stored):
        try:
            wide = mapped(stored, StoredTensor, lambda each: widened(each.make()))
            return determined_parts(self.name, leaves(self.in_torch(wide), torch.Tensor))
        except Exception:
            return []

    def compare(self, stored, tally, progress, spreads_out):
        """Some of PyTorch's kernels write past a strided `out`, so only litevm is given one."""
        spread = {name: stored[name] for name in self.out_names if spreads_out}
        ours = stored | mapped(spread, StoredTensor, StoredTensor.strided)
        ours, theirs = (mapped(each, StoredTensor, made) for each in (ours, stored))
        spans = [memory_spans(ours), memory_spans(theirs)]
        progress("PyTorch")
        try:
            want = self.in_torch(theirs)
        except Exception as error:
            want = error
        progress("litevm")
        try:
            got = self.in_litevm(ours)
        except litevm.Error as error:
            if not isinstance(want, Exception):
                raise MismatchError(f"refused: {error.message}") from None
            tally.errors += 1
            return
        if isinstance(want, Exception):
            if lacks_dtype(want):
                return
            raise MismatchError(f"accepted: PyTorch says {str(want).splitlines()[0]}")
        if not self.schema.returns:
            got, want = ([each[name] for name in self.out_names] for each in (ours, theirs))
        self.compare_results(got, want, stored, spans, has_own_strides=bool(spread))
        self.compare_arguments(ours, theirs, leaves(want, torch.Tensor))
        tally.results += 1

    def compare_results(self, got, want, stored, spans, has_own_strides):
        check_form(got, want)
        if isinstance(want, tuple):
            got = [each for each, other in zip(got, want, strict=True) if other is not None]
        got, want = leaves(got, torch.Tensor), leaves(want, torch.Tensor)
        exact = functools.cache(lambda: dict(enumerate(self.exact_parts(stored))))
        determined = (determined_parts(self.name, each) for each in (got, want))
        for index, pair in enumerate(zip(*determined, strict=True)):
            check_values(*pair, lambda index=index: exact().get(index))
        for pair in zip(got, want, strict=True):
            aliases = list(map(alias_of, pair, spans))
            if aliases[0] != aliases[1]:
                raise MismatchError(f"aliasing: got {aliases[0]}, want {aliases[1]}")
            if not has_own_strides:
                check_strides(*pair)

    def compare_arguments(self, ours, theirs, results):
        """An argument that is also a result was compared as one: a new shape stays in litevm."""
        if UNINITIALISED.fullmatch(self.name):
            return
        returned = {each._cdata for each in results} if self.schema.is_mutable else ()
        tensors = (leaves(each, torch.Tensor) for each in (ours, theirs))
        for index, (got, want) in enumerate(zip(*tensors, strict=True)):
            if want._cdata not in returned and got.shape == want.shape:
                try:
                    check_values(got, want, lambda: None)
                except MismatchError as error:
                    raise MismatchError(f"effect on tensor {index}: {error}") from None


def kind_of(call):
    if call.source.startswith("errors of"):
        return "errors"
    return "main" if call.is_main else "other dtypes"


def chosen_calls(overload, calls, everything):
    def suits(call):
        # Other overloads may not check for the same mistake, and some then crash PyTorch.
        is_own = call.overload == overload.schema.overload_name
        return (is_own or kind_of(call) != "errors") and bind(call, overload.schema) is not None

    fitting = list(filter(suits, calls))
    if everything:
        return fitting
    draw = random.Random(overload.full_name)
    groups = {kind: [call for call in fitting if kind_of(call) == kind] for kind in SUBSET}
    return [
        call
        for kind, group in groups.items()
        for call in draw.sample(group, min(len(group), SUBSET[kind]))
    ]


def replay(full_name, calls, everything, progress):
    """`progress(text)` is told what is about to run, in case that crashes."""
    overload, tally = Overload(full_name), Tally()
    for index, call in enumerate(chosen_calls(overload, calls, everything)):
        variants = [call]
        if kind_of(call) == "main" and (everything or index % 2 == 0):
            variants += map(call.relaid, (StoredTensor.strided, StoredTensor.channels_last))
        for variant in filter(None, variants):
            progress("PyTorch")
            stored = overload.arguments_for(variant)
            if stored is None:
                continue
            try:
                overload.compare(stored, tally, progress, spreads_out=variant is not call)
            except MismatchError as error:
                arguments = ", ".join(f"{name}={value!r}" for name, value in stored.items())
                tally.failures.append(f"{error} <- ({arguments}) from {call.source}")
    return tally
