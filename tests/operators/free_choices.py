"""Results that an operator's contract leaves open, and what is compared in their place."""

import re

import torch

from comparison import widened

UNINITIALISED = re.compile(r"aten::(new_)?empty(_like|_strided|_permuted)?|aten::resize(_as)?_")


def singular_triplet(u, s, vh):
    """Each pair of singular vectors may turn by any phase, and a full basis be completed anyhow."""
    if u.numel() == 0 or vh.numel() == 0:
        return [s]
    rank = s.shape[-1]
    product = (u[..., :rank] * s[..., None, :]) @ vh[..., :rank, :]
    return [s, product, offset_gram(u), offset_gram(vh.mH)]


def offset_gram(vectors):
    """Shifted, so that the tolerance off the diagonal is relative to 1."""
    return vectors.mH @ vectors + 1


def hermitian_pairs(values, vectors):
    if vectors.numel() == 0:
        return [values]
    return [values, (vectors * values[..., None, :]) @ vectors.mH, offset_gram(vectors)]


def spectrum(values):
    """Eigenvalues come in any order. Projections on two directions tell two such sets apart."""
    return [(values * direction).real.sort().values for direction in (1 + 0.3j, 0.4 - 1j)]


def eigenpairs(values, vectors):
    product = torch.linalg.solve_ex(vectors, vectors * values[..., None, :], left=False).result
    return [*spectrum(values), product, torch.linalg.vector_norm(vectors, dim=-2)]


INVARIANTS = {
    "aten::svd": lambda u, s, v: singular_triplet(u, s, v.mH),
    "aten::linalg_svd": singular_triplet,
    "aten::_linalg_svd": singular_triplet,
    "aten::linalg_eigh": hermitian_pairs,
    "aten::_linalg_eigh": hermitian_pairs,
    "aten::linalg_eig": eigenpairs,
    "aten::linalg_eigvals": spectrum,
    "aten::_linalg_eigvals": spectrum,
}


def determined_parts(name, tensors):
    """What must agree among an operator's result tensors."""
    if UNINITIALISED.fullmatch(name):
        return []
    if name not in INVARIANTS:
        return tensors
    is_single = tensors[0].dtype in (torch.float32, torch.complex64)
    invariants = INVARIANTS[name](*map(widened, tensors))
    narrow = {torch.float64: torch.float32, torch.complex128: torch.complex64}
    return [each.to(narrow[each.dtype]) if is_single else each for each in invariants]
