"""What a .pte says of a method, in the shape that `executorch.runtime` gives it."""

import operator
from collections.abc import Sequence
from typing import Any, SupportsIndex

# By PyTorch's code for each dtype.
_DTYPE_NAMES = (
    *("Byte", "Char", "Short", "Int", "Long", "Half", "Float", "Double"),
    *("ComplexHalf", "ComplexFloat", "ComplexDouble", "Bool"),
    *("QInt8", "QUInt8", "QInt32", "BFloat16", "QUInt4x2"),
)

# ExecuTorch's name for each type that is no tensor.
_TAGS = {
    "NoneType": "None",
    "int": "Int",
    "float": "Double",
    "bool": "Bool",
    "str": "String",
    "List[int]": "ListInt",
    "List[float]": "ListDouble",
    "List[bool]": "ListBool",
    "List[Tensor]": "ListTensor",
    "List[Optional[Tensor]]": "ListOptionalTensor",
}


class TensorInfo:
    """An input, an output or an attribute that is a tensor."""

    __module__ = "litevm.runtime"

    def __init__(self, sizes: list[int], dtype: int, is_memory_planned: bool, nbytes: int) -> None:
        self._sizes = sizes
        self._dtype = dtype
        self._is_memory_planned = is_memory_planned
        self._nbytes = nbytes

    def sizes(self) -> tuple[int, ...]:
        """The shape, or its upper bound if it is dynamic."""
        return tuple(self._sizes)

    def dtype(self) -> int:
        """PyTorch's code for the dtype, such as 6 for float32."""
        return self._dtype

    def is_memory_planned(self) -> bool:
        """Whether ExecuTorch's runtime would supply the memory. It changes nothing here."""
        return self._is_memory_planned

    def nbytes(self) -> int:
        """The size of the elements at `sizes()`."""
        return self._nbytes

    def __repr__(self) -> str:
        return (
            f"TensorInfo(sizes={self._sizes}, dtype={_DTYPE_NAMES[self._dtype]}, "
            f"is_memory_planned={self._is_memory_planned}, nbytes={self._nbytes})"
        )


def _described(values: list[Any]) -> list[TensorInfo | str]:
    return [_TAGS.get(v, v) if isinstance(v, str) else TensorInfo(*v) for v in values]


class MethodMeta:
    """A method's inputs, outputs and attributes, which are the tensors that have a name.

    Each `*_tensor_meta` raises IndexError if there is no such value, or it is not a tensor.
    """

    __module__ = "litevm.runtime"

    def __init__(
        self,
        name: str,
        inputs: list[Any],
        outputs: list[Any],
        attributes: list[Any],
        shares_buffers: bool,
    ) -> None:
        self._name = name
        self._inputs = _described(inputs)
        self._outputs = _described(outputs)
        self._attributes = _described(attributes)
        self._shares_buffers = shares_buffers

    def name(self) -> str:
        return self._name

    def num_inputs(self) -> int:
        return len(self._inputs)

    def num_outputs(self) -> int:
        return len(self._outputs)

    def num_attributes(self) -> int:
        return len(self._attributes)

    def input_tensor_meta(self, index: SupportsIndex) -> TensorInfo:
        return self._tensor("input", self._inputs, index)

    def output_tensor_meta(self, index: SupportsIndex) -> TensorInfo:
        return self._tensor("output", self._outputs, index)

    def attribute_tensor_meta(self, index: SupportsIndex) -> TensorInfo:
        return self._tensor("attribute", self._attributes, index)

    def _tensor(
        self, role: str, values: Sequence[TensorInfo | str], index: SupportsIndex
    ) -> TensorInfo:
        index = operator.index(index)
        heading = f"Cannot get {role} tensor meta at {index}"  # Callers match ExecuTorch's words.
        if not 0 <= index < len(values):
            raise IndexError(f"{heading}: {self._name} has {len(values)} {role}(s)")
        value = values[index]
        if isinstance(value, str):
            raise IndexError(f"{heading}: its type is {value}")
        return value

    def __repr__(self) -> str:
        return (
            f"MethodMeta(name={self._name!r}, num_inputs={len(self._inputs)}, "
            f"input_tensor_meta={list(map(str, self._inputs))}, num_outputs={len(self._outputs)}, "
            f"output_tensor_meta={list(map(str, self._outputs))})"
        )
