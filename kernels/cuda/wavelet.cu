// All the levels of an undecimated wavelet transform, their thresholds and the inverse, in one pass
// over the signal. A block owns a tile with its margins, ROOM samples in all, in shared memory.
// Macros: LEVELS, ROOM.
#include "spectral.cuh"

constexpr int REACH = 3 * ((1 << LEVELS) - 1);
constexpr int TILE = ROOM - 2 * REACH;

struct Taps {
  float tap[4];

  INLINE float over(const float* x, int step) const { return tap[0] * x[0] + tap[1] * x[step] + tap[2] * x[2 * step] + tap[3] * x[3 * step]; }
};

INLINE int mirror(int i, int n) {
  if (unsigned(i) < unsigned(n)) return i;
  i = max(i, -1 - i) % (2 * n);
  return min(i, 2 * n - 1 - i);
}

KERNEL __launch_bounds__(BLOCK_THREADS) wavelet_shrink(float* out, const float* __restrict__ x, const float* __restrict__ thresholds,
                                                       const int* live, int rows, int length, int tiles, Taps low, Taps high, bool soft) {
  __shared__ float smooth[2][ROOM], details[LEVELS][ROOM];
  int row = blockIdx.x / tiles, start = blockIdx.x % tiles * TILE, count = min(TILE, length - start), n = count + 2 * REACH;
  out += size_t(row) * length + start;
  if (row >= live_rows(live, rows)) {
    for (int i = threadIdx.x; i < count; i += BLOCK_THREADS) out[i] = 0;
    return;
  }
  for (int i = threadIdx.x; i < n; i += BLOCK_THREADS) smooth[0][i] = x[size_t(row) * length + mirror(start - REACH + i, length)];
#pragma unroll
  for (int level = 0; level < LEVELS; level++) {
    int step = 1 << level;
    float threshold = thresholds[row] / sqrtf(2 * step);
    n -= 3 * step;
    __syncthreads();
    for (int i = threadIdx.x; i < n; i += BLOCK_THREADS) {
      const float* at = &smooth[level % 2][i];
      float coarse = low.over(at, step), fine = high.over(at, step);
      smooth[1 - level % 2][i] = coarse;
      details[level][i] = shrink(fine, threshold, soft);
    }
  }
  int from = 0;  // on the way up, the values that are known start ever later
#pragma unroll
  for (int level = LEVELS - 1; level >= 0; level--) {
    int step = 1 << level;
    from += 3 * step;
    __syncthreads();
    for (int i = from + threadIdx.x; i < n; i += BLOCK_THREADS) {
      float value = low.over(&smooth[1 - level % 2][i], -step) + high.over(&details[level][i], -step);
      (level ? smooth[level % 2][i] : out[i - REACH]) = value;
    }
  }
}
