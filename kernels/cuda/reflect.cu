// Applies a reduction's reflections. A block owns a vector and keeps it in registers, EACH elements to
// a thread. The next reflection travels there while the present one is summed.
#include "reduction.cuh"

KERNEL __launch_bounds__(BLOCK_THREADS) reflect(double* vectors, const double* __restrict__ work, int n) {
  double* vector = vectors + size_t(blockIdx.x) * n;
  auto fetch = [&](double(&to)[EACH], const double* from, int count) {
    UNROLLED(k, EACH) to[k] = k * BLOCK_THREADS + threadIdx.x < count ? from[k * BLOCK_THREADS + threadIdx.x] : 0;
  };
  double x[EACH], v[EACH], next[EACH];
  fetch(x, vector, n);
  fetch(next, work + 2 * size_t(n), 1);
  for (int m = 1; m < n; m++) {
    double along = 0;
    UNROLLED(k, EACH) v[k] = next[k], along += x[k] * v[k];
    fetch(next, work + size_t(m + 2) * n, m + 1);
    along = sum_block(along, m % 2);
    UNROLLED(k, EACH) x[k] -= along * v[k];
  }
  UNROLLED(k, EACH) if (k * BLOCK_THREADS + threadIdx.x < n) vector[k * BLOCK_THREADS + threadIdx.x] = x[k];
}
