"""Matrix products in the forms that XLA runs fast on a CPU, forwards and backwards."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax


@jax.custom_vjp
def matmul(left: jax.Array, right: jax.Array) -> jax.Array:
    """`left @ right`, for equal batch axes.

    Autodiff would contract the left operand's rows, which leaves XLA's fast kernels for ones up to
    eight times slower. Copying the smaller operand transposed costs less.
    """
    return left @ right


def _matmul_backward(operands: tuple[jax.Array, jax.Array], cotangent: jax.Array) -> tuple[jax.Array, ...]:
    left, right = operands
    if left.shape[-1] <= cotangent.shape[-1]:
        by_right = transposed(left) @ cotangent
    else:
        by_right = transposed(transposed(cotangent) @ left)
    return cotangent @ right.mT, lax.optimization_barrier(by_right)


matmul.defvjp(lambda left, right: (left @ right, (left, right)), _matmul_backward)


def transposed(x: jax.Array) -> jax.Array:
    """A copy with the last two axes swapped, which XLA can fold into neither neighbour."""
    return lax.optimization_barrier(lax.optimization_barrier(x).mT)


def along_axis(matrix: np.ndarray, x: jax.Array, groups: int = 1) -> jax.Array:
    """Applies a matrix to the middle axis of x, seen as (groups, the matrix's columns, the rest)."""
    stacked = np.broadcast_to(matrix, (groups, *matrix.shape))
    return matmul(jnp.asarray(stacked), x.reshape(groups, matrix.shape[1], -1))
