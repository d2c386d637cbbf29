// A reduction's work holds the whole symmetric matrix, so that a row's product needs no other row.
// The reflection I - v v' of row m is kept in row m + 1, which is dead by then. Rows n + 1 (zeros)
// to n + 3 serve as the reflection before the first, and as the last two products A v.
#pragma once
#include "mma.cuh"

// sum_block gives every thread the block's sum. Calls that follow each other need different turns.
INLINE double sum_block(double x, int turn) {
  __shared__ double shares[2][BLOCK_WARPS];
  x = sum_lanes(x);
  if (lane() == 0) shares[turn][warp()] = x;
  __syncthreads();
  double sum = 0;
  UNROLLED(w, BLOCK_WARPS) sum += shares[turn][w];
  return sum;
}
