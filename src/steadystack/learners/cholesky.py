"""A Cholesky factor L of a symmetric matrix, and what we do with one."""

from functools import cached_property

import numpy as np
from scipy.linalg import get_blas_funcs, get_lapack_funcs

from steadystack.arrays import Floats


class Cholesky:
    """Factors `matrix + diag(extra)` in the matrix's own precision, reading only its lower triangle."""

    def __init__(self, matrix: Floats, extra: Floats | float = 0.0) -> None:
        (potrf,) = get_lapack_funcs(("potrf",), (matrix,))
        jitter = 0.0
        for _ in range(16):
            work = matrix.copy()
            work.flat[:: len(work) + 1] += extra + jitter
            # LAPACK reads by columns, so it sees the transpose and makes the upper factor L'.
            self._upper, failed = potrf(work.T, lower=False, overwrite_a=True)
            if not failed:
                return
            jitter = 10 * jitter or 10 * np.finfo(work.dtype).eps * np.abs(matrix.diagonal()).max()
        raise np.linalg.LinAlgError("the matrix is not positive definite")

    def solve(self, right: Floats) -> Floats:
        (potrs,) = get_lapack_funcs(("potrs",), (self._upper,))
        return potrs(self._upper, right, lower=False)[0].astype(np.float64)

    @cached_property
    def inverse(self) -> Floats:
        """The inverse of L."""
        (trtri,) = get_lapack_funcs(("trtri",), (self._upper,))
        return trtri(self._upper, lower=False)[0].T

    def whiten(self, x: Floats) -> Floats:
        """x inverse(L)', in the precision of x."""
        trmm, trmv = get_blas_funcs(("trmm", "trmv"), (x,))
        if len(x) == 1:  # A matrix product would spend longer packing L than using it.
            return trmv(self.inverse.T, x[0], lower=False, trans=True)[None]
        return trmm(1.0, self.inverse.T, x.T, lower=False, trans_a=True).T

    def matrix_inverse(self) -> Floats:
        """The lower triangle of the inverse of the factored matrix."""
        (potri,) = get_lapack_funcs(("potri",), (self._upper,))
        return potri(self._upper, lower=False)[0].T
