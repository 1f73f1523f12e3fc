"""Views and properties: shapes, exact strides, sharing and errors are PyTorch's."""

import pytest

from tensor_cases import EVERY_TENSOR, LAYOUTS, Table, lines

VIEWS = lines("""
    x[1:]
    x[-100:100:2]
    x[2:1]
    x[..., :-1]
    x[:, 1::3]
    x[-1]
    x.narrow(-1, -2, 2)
    x[1:].unsqueeze(0).transpose(0, 1)[1:].expand_as(x[2:].unsqueeze(1)).squeeze(1)
    x[1:, 1:].diagonal(-1).unfold(-1, 1, 1)
    x[1:].as_strided([2], [1])
    x.narrow(0, 3, 0)
    x.narrow(0, x.flatten()[0].long(), 0)
    x.unsqueeze(0)
    x.unsqueeze(-1)
    x.unsqueeze(2)
    x.squeeze()
    x.squeeze(0)
    x.squeeze(-2)
    x.squeeze([0, -1])
    x.permute([2, 0, -2])
    x.permute([0, 2, 3, 1])
    x.movedim(0, -1)
    x.moveaxis(-1, 1)
    x.movedim([0, 1], [-1, 0])
    x.moveaxis([2, 0], [0, 1])
    x.transpose(0, -1)
    x.swapdims(0, 1)
    x.swapaxes(-1, 1)
    x.t()
    x.T
    x.mT
    torch.ops.aten.numpy_T(x)
    torch.ops.aten.mT(x)
    x.expand([2, 1, 4, -1, 3])
    x.expand([1, 2, 3, 4])
    x.expand_as(x.unsqueeze(0))
    x.broadcast_to([3, 3, 4])
    x.view_as(x.T)
    x.reshape_as(x.T)
    x.unflatten(-1, [2, -1])
    x.unflatten(0, [1, 3])
    x.diagonal()
    x.diagonal(1, -1, 0)
    x.diagonal(-2)
    x.diagonal(9)
    x.as_strided([2, 2], [1, 1])
    x.as_strided([2], [2], 1)
    x.unfold(0, 1, 2)
    x.unfold(-1, 2, 1)
    x.unfold(-1, 0, 3)
    x.detach()
    x.data
    torch.ops.aten.alias(x)
    torch.ops.aten.data(x)
    torch.permute_copy(x, [1, 0])
    x.detach_()
    x.squeeze_()
    x.squeeze_(0)
    x.squeeze_([0, 2])
    x.unsqueeze_(1)
    x.t_()
    x.transpose_(0, -1)
    x.swapdims_(0, 1)
    x.swapaxes_(1, -1)
    x.as_strided_([2], [2])
    x.clone().resize_([x.numel() // 2])
    x.clone().resize_(x.size())
    x.clone().resize_([1, 3, 2, 2], memory_format=torch.channels_last).zero_()
    x.clone().resize_([1, 0, 2, 2], memory_format=torch.channels_last)
    x.clone().resize_as_(x.T)
    x.clone().resize_as_(x, memory_format=torch.preserve_format)
    torch.ops.aten.resize(x, [x.numel()])
""")
PIECES = lines("""
    x.split(2)
    x.split(3, -1)
    x.split(0, 1)
    x.split([1, 0, 2])
    x.split_with_sizes([3, 1], -1)
    x.chunk(2)
    x.chunk(3, 1)
    x.chunk(100, -1)
    x.unbind()
    x.unbind(-2)
    torch.unbind_copy(x, 1)
""")
REFUSED = lines("""
    x[::0]
    x.narrow(0, 9, 0)
    x.narrow(0, 0, 9223372036854775807)
    x.narrow(0, 0, -1)
    x.unsqueeze(5)
    x.squeeze([0, 0])
    x.permute([0, 0])
    x.movedim([0, 0], [0, 1])
    x.expand([-1, -1, -1, -1, -1])
    x.unflatten(0, [-1, -1])
    x.diagonal(0, 1, 1)
    x.as_strided([2], [1000])
    x.as_strided([2], [-1])
    x.as_strided([2], [1, 1])
    x.as_strided([1], [1], -1)
    x.unfold(0, 9, 1)
    x.unfold(0, 0, 0)
    x.split(-1)
    x.split([-1, 4])
    x.split([9, 9])
    x.chunk(0)
    x.clone().resize_([-1])
""")
PROPERTIES = lines("""
    x.is_contiguous(), x.is_contiguous(memory_format=torch.channels_last)
    x.stride(), x.storage_offset()
    x.stride(-1)
    len(x)
    x.is_floating_point(), x.is_complex(), x.element_size(), x.itemsize, x.nbytes
    x.dtype, x.device, x.layout, x.shape, x.get_device()
    x.is_cpu, x.is_cuda, x.is_nested, x.is_sparse, x.is_quantized, x.is_meta, x.requires_grad
    x.is_ipu, x.is_maia, x.is_mkldnn, x.is_mps, x.is_mtia, x.is_sparse_csr, x.is_vulkan
    x.is_xla, x.is_xpu
""")

# The write comes last, and shows in the argument exactly if the result shares its memory.
# `x` is a handle of its own, since Python would not see the argument change shape.
views = Table(
    "given",
    "x = given.detach(); r = {}; seen = r.clone(); r.fill_(77); "
    "return seen, r.stride(), r.storage_offset(), x.size()",
    VIEWS,
)
pieces = Table(
    "x",
    "r = {}; seen = [(p.clone(), p.stride(), p.storage_offset()) for p in r]; "
    "written = [p.fill_(77) for p in r[:1]]; return seen, written",
    PIECES,
)
answers = Table("x", "return {}", REFUSED + PROPERTIES)


@pytest.mark.parametrize("row", VIEWS)
def test_a_view_has_pytorchs_layout_and_shares_what_pytorchs_does(row):
    assert views.check(row, LAYOUTS) > 0


@pytest.mark.parametrize("row", PIECES)
def test_pieces_have_pytorchs_layouts_and_share_what_pytorchs_do(row):
    assert pieces.check(row, LAYOUTS) > 0


@pytest.mark.parametrize("row", REFUSED)
def test_an_impossible_view_raises_what_pytorch_raises(row):
    assert answers.check(row, LAYOUTS) == 0


@pytest.mark.parametrize("row", PROPERTIES)
def test_a_property_has_pytorchs_value(row):
    assert answers.check(row, EVERY_TENSOR) > 0
