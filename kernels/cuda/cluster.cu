// What k-means and fuzzy c-means need between their two products.
#include "common.cuh"

INLINE float power(float x, float exponent) { return exponent == 1 ? x : exponent == 2 ? x * x : powf(x, exponent); }

// A warp takes a row at a time, and replaces its products with the centres by its weights u^m.
// Each block leaves one partial sum of the objective.
KERNEL __launch_bounds__(BLOCK_THREADS)
    memberships(float* partials, float* table, float* shares, int* nearest, float* distances, const float* __restrict__ x,
                const float* __restrict__ centres, const float* __restrict__ norms, int rows, int cols, int clusters, float m) {
  float objective[1] = {};
  for (size_t row = blockIdx.x * BLOCK_WARPS + warp(); row < rows; row += gridDim.x * BLOCK_WARPS) {
    float *own = table + row * clusters, mine = -infinity();
    int best = 0;
    for (int j = lane(); j < clusters; j += WARP) {
      float closeness = fmaf(norms[j], -0.5f, own[j]);
      if (closeness > mine) mine = closeness, best = j;
    }
    float top = max_lanes(mine), least = 0, total = 1;
    best = -max_lanes(mine == top ? -best : -infinity());  // exact: there are fewer than 2^24 clusters
    for (int c = lane(); c < cols; c += WARP) {
      float gap = x[row * cols + c] - centres[size_t(best) * cols + c];
      least += gap * gap;
    }
    least = sum_lanes(least);
    if (m > 1) {
      total = 0;
      for (int j = lane(); j < clusters; j += WARP) {
        float d = least + 2 * (top - fmaf(norms[j], -0.5f, own[j]));
        total += own[j] = d > least ? power(least / d, 1 / (m - 1)) : 1;
      }
      total = sum_lanes(total);
    }
    for (int j = lane(); j < clusters; j += WARP) {
      float u = m > 1 ? own[j] / total : j == best;
      own[j] = power(u, m);
      if (shares) shares[row * clusters + j] = u;
    }
    if (lane() == 0) nearest[row] = best, distances[row] = least, objective[0] += least / power(total, m - 1);
  }
  sum_warps(partials + blockIdx.x, 1, objective);
}

// A block sums WARP columns (blockIdx.x) over its share of the rows (blockIdx.y).
KERNEL __launch_bounds__(BLOCK_THREADS) sum_weights(float* partials, const float* __restrict__ table, int rows, int clusters) {
  int first = blockIdx.x * WARP;
  float sum[1] = {};
  if (first + lane() < clusters) {
#pragma unroll 4
    for (size_t row = blockIdx.y * BLOCK_WARPS + warp(); row < rows; row += gridDim.y * BLOCK_WARPS) sum[0] += table[row * clusters + first + lane()];
  }
  sum_warps(partials + blockIdx.y * clusters + first, clusters - first, sum);
}
