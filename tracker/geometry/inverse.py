"""The inverse of a small covariance or information matrix, for kernels. LAPACK's costs more to call than to run."""

import numpy as np

from tracker.compiled import brief, part


@brief
def inverse(matrix: np.ndarray) -> np.ndarray:
    out = np.empty(matrix.shape)
    for i in range(len(out)):
        for j in range(len(out)):
            out[i, j] = matrix[i, j]
    invert(out)
    return out


@part
def invert(matrix: np.ndarray) -> float:
    """In place, and return the logarithm of its determinant. It is positive definite, so needs no pivoting."""
    size, logarithm = len(matrix), 0.0
    for k in range(size):
        logarithm += np.log(matrix[k, k])
        scale, matrix[k, k] = 1 / matrix[k, k], 1.0
        for j in range(size):
            matrix[k, j] *= scale
        for i in range(size):
            if i != k:
                factor, matrix[i, k] = matrix[i, k], 0.0
                for j in range(size):
                    matrix[i, j] -= factor * matrix[k, j]
    return logarithm
