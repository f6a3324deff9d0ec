"""The inverse of a small covariance or information matrix, for kernels. LAPACK's costs more to call than to run."""

import numpy as np

from tracker.compiled import brief


@brief
def inverse(matrix: np.ndarray) -> np.ndarray:
    """By Gauss-Jordan elimination, which needs no pivoting as the matrix is positive definite."""
    size = len(matrix)
    out = np.empty((size, size))
    for i in range(size):
        for j in range(size):
            out[i, j] = matrix[i, j]
    for k in range(size):
        scale, out[k, k] = 1 / out[k, k], 1.0
        for j in range(size):
            out[k, j] *= scale
        for i in range(size):
            if i != k:
                factor, out[i, k] = out[i, k], 0.0
                for j in range(size):
                    out[i, j] -= factor * out[k, j]
    return out
