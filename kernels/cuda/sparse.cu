// Products with a sparse matrix, and the scan of a space that is held as bytes.
#include "common.cuh"

// A warp owns 128 columns (blockIdx.y) of one row. Its lanes fetch 32 of the row's elements at once and
// hand them round, so the rows of x are read without waiting on their numbers. Terms are added in order.
KERNEL __launch_bounds__(BLOCK_THREADS) sparse_product(float* out, const int* __restrict__ starts, const int* __restrict__ columns,
                                                       const float* __restrict__ values, const float* __restrict__ x, int rows, int cols) {
  constexpr int AT_ONCE = 8;
  size_t row = blockIdx.x * BLOCK_WARPS + warp();
  if (row >= rows) return;
  int col = 4 * (blockIdx.y * WARP + lane()), end = starts[row + 1];
  float sum[4] = {};
  for (int first = starts[row]; first < end; first += WARP) {
    int count = min(end - first, WARP), column = lane() < count ? columns[first + lane()] : 0;
    float value = lane() < count ? values[first + lane()] : 0;
    for (int k = 0; k < count; k += AT_ONCE) {
      float part[AT_ONCE][4];
#pragma unroll
      for (int n = 0; n < AT_ONCE; n++) load_if(k + n < count && col < cols, part[n], x + size_t(__shfl_sync(ALL_LANES, column, k + n)) * cols + col);
#pragma unroll
      for (int n = 0; n < AT_ONCE; n++) {
        float factor = __shfl_sync(ALL_LANES, value, k + n);
#pragma unroll
        for (int j = 0; j < 4; j++) sum[j] = fmaf(factor, part[n][j], sum[j]);
      }
    }
  }
  if (col < cols) store(out + row * cols + col, sum);
}

constexpr int MAX_CODE_QUADS = 1024 / 16;

INLINE int dot_bytes(const Words<4>& a, const Words<4>& b, int sum) {
#pragma unroll
  for (int i = 0; i < 4; i++) asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a.word[i]), "r"(b.word[i]));
  return sum;
}

// A thread owns a row, which it reads a 32-byte sector at a time, and a warp owns a band. A block holds
// QUERIES queries (blockIdx.y) in shared memory, where all lanes read the same word.
KERNEL __launch_bounds__(BLOCK_THREADS) band_maxima(float* out, const Words<4>* __restrict__ queries, const Words<4>* __restrict__ codes,
                                                    const float* __restrict__ scales, const int* live, int capacity, int rows, int quads) {
  __shared__ Words<4> held[QUERIES * MAX_CODE_QUADS];
  int first = blockIdx.y * QUERIES, count = live_rows(live, capacity) - first, bands = (rows + WARP - 1) / WARP;
  for (int i = threadIdx.x; i < QUERIES * quads; i += BLOCK_THREADS) held[i] = i < count * quads ? queries[first * quads + i] : Words<4>{};
  __syncthreads();
  size_t band = blockIdx.x * BLOCK_WARPS + warp(), row = min(band * WARP + lane(), size_t(rows - 1));
  if (band >= bands) return;
  int sums[QUERIES] = {};
  for (int at = 0; at < quads && count > 0; at += 2) {
    Words<4> low = codes[row * quads + at], high = codes[row * quads + at + 1];
#pragma unroll
    for (int q = 0; q < QUERIES; q++) sums[q] = dot_bytes(high, held[q * quads + at + 1], dot_bytes(low, held[q * quads + at], sums[q]));
  }
  float scale = scales[row], mine = 0;
#pragma unroll
  for (int q = 0; q < QUERIES; q++) {
    float top = max_lanes(sums[q] * scale);
    if (lane() == q) mine = top;
  }
  if (lane() < min(QUERIES, capacity - first)) out[size_t(first + lane()) * bands + band] = mine;
}
