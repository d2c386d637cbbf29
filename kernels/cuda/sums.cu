// The second half of every reduction. Blocks of the first half wrote a row of partial sums each,
// and adding those here in a fixed order, with no atomics, makes results repeatable.
#include "common.cuh"

constexpr int SUM_WARPS = 16;

// A block owns WARP columns (blockIdx.x) of one total (blockIdx.y).
KERNEL __launch_bounds__(SUM_WARPS* WARP)
    sum_partials(float* first, float* second, float* third, const float* __restrict__ partials, int count, int width) {
  __shared__ float shares[SUM_WARPS][WARP];
  float* total = blockIdx.y == 0 ? first : blockIdx.y == 1 ? second : third;
  if (!total) return;
  int col = blockIdx.x * WARP + lane();
  float sum = 0;
  if (col < width) {
#pragma unroll 8
    for (int row = warp(); row < count; row += SUM_WARPS) sum += partials[(size_t(blockIdx.y) * count + row) * width + col];
  }
  shares[warp()][lane()] = sum;
  __syncthreads();
  if (warp() > 0 || col >= width) return;
#pragma unroll
  for (int w = 1; w < SUM_WARPS; w++) sum += shares[w][lane()];
  total[col] = sum;
}
