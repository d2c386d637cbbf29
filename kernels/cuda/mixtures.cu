// The E and M steps of variational LDA and of PLSA, for TOPICS topics.
#include "common.cuh"

constexpr int WIDTH = (TOPICS + 7) / 8 * 8;
constexpr int LANES = WIDTH <= 128 ? 8 : WARP;  // that share an entry
constexpr int EACH = (WIDTH + LANES - 1) / LANES;
constexpr float LEAST_SHARE = 1e-15f;

// The f of kernels.FitMixtures, by the series of kernels.ExpDigamma.
INLINE float share(float x) {
  if (!VARIATIONAL) return fmaxf(x, LEAST_SHARE);
  if (x < 1.0f / 36) return LEAST_SHARE;
  float factor = 1;
  if (x < 4) {
    float outer = x * (x + 3), inner = (x + 1) * (x + 2);
    factor = expf(-__fdividef((2 * x + 3) * (outer + inner), outer * inner)), x += 4;
  }
  float y = __fdividef(1, x - 0.5f);
  return fmaxf(factor * (x - 0.5f + y * (1.0f / 24 + y * y * (-37.0f / 5760 + y * y * (10313.0f / 2903040)))), LEAST_SHARE);
}

// A warp owns a document for all of its rounds. Teams of LANES lanes take its entries in turn, and read
// each entry's row once for both the product and the sum.
KERNEL __launch_bounds__(BLOCK_THREADS)
    fit_mixtures(float* mixtures, float* shares, float* ratios, const int* __restrict__ starts, const int* __restrict__ words,
                 const float* __restrict__ amounts, const float* __restrict__ table, const float* __restrict__ alpha, int documents,
                 int rounds, float tolerance) {
  const size_t document = blockIdx.x * BLOCK_WARPS + warp();
  if (document >= documents) return;
  const int start = starts[document], end = starts[document + 1], first = lane() % LANES, team = lane() / LANES;
  float e[EACH], *mixture = mixtures + document * WIDTH;
#pragma unroll
  for (int j = 0; j < EACH; j++) e[j] = first + j * LANES < TOPICS;
  for (int round = 1;; round++) {
    float sums[EACH] = {}, moved = 0;
#pragma unroll(EACH <= 16 ? 2 : 1)
    for (int base = start; base < end; base += WARP / LANES) {
      const int i = min(base + team, end - 1);
      const float* row = table + size_t(words[i]) * WIDTH + first;
      float x[EACH], product = 0;
#pragma unroll
      for (int j = 0; j < EACH; j++) product += e[j] * (x[j] = first + j * LANES < WIDTH ? row[j * LANES] : 0);
      product = sum_lanes<LANES>(product);
      const float ratio = base + team < end ? amounts[i] / product : 0;
      if (first == 0 && base + team < end) ratios[i] = ratio;
#pragma unroll
      for (int j = 0; j < EACH; j++) sums[j] += ratio * x[j];
    }
#pragma unroll
    for (int j = 0; j < EACH; j++) {
      const int k = first + j * LANES;
#pragma unroll
      for (int step = LANES; step < WARP; step *= 2) sums[j] += __shfl_xor_sync(ALL_LANES, sums[j], step);
      sums[j] = k < TOPICS ? alpha[k] + e[j] * sums[j] : 0;
      if (team == 0 && k < WIDTH) moved += fabsf(sums[j] - (round > 1 ? mixture[k] : 0)), mixture[k] = sums[j];
    }
    if (round == rounds || sum_lanes(moved) < tolerance * TOPICS) break;
#pragma unroll
    for (int j = 0; j < EACH; j++) e[j] = first + j * LANES < TOPICS ? share(sums[j]) : 0;
  }
#pragma unroll
  for (int j = 0; j < EACH; j++)
    if (shares && team == 0 && first + j * LANES < WIDTH) shares[document * WIDTH + first + j * LANES] = e[j];
}

// A block owns WARP topics (blockIdx.y) of a word (blockIdx.x), and its warps take the entries in turn.
KERNEL __launch_bounds__(BLOCK_THREADS)
    expect_counts(float* expected, const float* __restrict__ table, const int* __restrict__ starts, const int* __restrict__ entries,
                  const int* __restrict__ documents, const float* __restrict__ ratios, const float* __restrict__ shares) {
  const int first = blockIdx.y * WARP, k = first + lane(), end = starts[blockIdx.x + 1];
  const size_t row = size_t(blockIdx.x) * WIDTH;
  float sum[1] = {};
  if (k < WIDTH) {
#pragma unroll 8
    for (size_t j = starts[blockIdx.x] + warp(); j < end; j += BLOCK_WARPS) sum[0] += ratios[entries[j]] * shares[size_t(documents[j]) * WIDTH + k];
    sum[0] *= table[row + k];
  }
  sum_warps(expected + row + first, WIDTH - first, sum);
}

// A block sums WARP topics (blockIdx.x) over its share of the words (blockIdx.y).
KERNEL __launch_bounds__(BLOCK_THREADS) sum_expected(float* partials, const float* __restrict__ expected, int words, float beta) {
  const int first = blockIdx.x * WARP;
  float sum[1] = {};
  if (first + lane() < TOPICS) {
#pragma unroll 4
    for (size_t word = blockIdx.y * BLOCK_WARPS + warp(); word < words; word += gridDim.y * BLOCK_WARPS) sum[0] += expected[word * WIDTH + first + lane()] + beta;
  }
  sum_warps(partials + blockIdx.y * WIDTH + first, TOPICS - first, sum);
}

// The same split. Each thread adds up its topic's partial sums in order.
KERNEL __launch_bounds__(BLOCK_THREADS)
    tabulate_expected(float* table, const float* __restrict__ expected, const float* __restrict__ partials, int words, float beta) {
  const int k = blockIdx.x * WARP + lane();
  if (k >= TOPICS) return;
  float total = 0;
  for (int part = 0; part < gridDim.y; part++) total += partials[part * WIDTH + k];
  total = share(total);
  for (size_t word = blockIdx.y * BLOCK_WARPS + warp(); word < words; word += gridDim.y * BLOCK_WARPS)
    table[word * WIDTH + k] = fmaxf(share(expected[word * WIDTH + k] + beta) / total, LEAST_SHARE);
}
