// The loss and the optimiser. Macros: T, the compute type.
#include "common.cuh"

// write_block_sum leaves one partial sum for each block. Every thread must call it.
INLINE void write_block_sum(float* partials, float x) {
  float warp_sum[1] = {sum_lanes(x)};
  sum_warps(partials + blockIdx.x, 1, warp_sum);
}

// A warp takes a row at a time, and writes its gradient while the row is still in cache.
KERNEL __launch_bounds__(BLOCK_THREADS) cross_entropy(float* partials, T* d_logits, const float* logits, const int* labels,
                                                      const float* weights, const int* live, int rows, int classes) {
  float loss = 0;
  int end = live_rows(live, rows);
  for (int row = blockIdx.x * BLOCK_WARPS + warp(); row < rows; row += gridDim.x * BLOCK_WARPS) {
    const float* x = logits + size_t(row) * classes;
    float weight = row < end ? weights[row] : 0, top = -infinity(), sum = 0;
    int label = 0;
    if (weight != 0) {
      for (int c = lane(); c < classes; c += WARP) top = fmaxf(top, x[c]);
      top = max_lanes(top);
      for (int c = lane(); c < classes; c += WARP) sum += expf(x[c] - top);
      sum = sum_lanes(sum), label = labels[row];
      if (lane() == 0) loss += weight * (top - x[label] + logf(sum));
    }
    for (int c = lane(); c < classes; c += WARP) {
      float d[1] = {weight != 0 ? weight * (expf(x[c] - top) / sum - (c == label)) : 0};
      store(d_logits + size_t(row) * classes + c, d);
    }
  }
  write_block_sum(partials, loss);
}

// AdamW is three launches: the gradients' squares, one warp that decides the update, and one pass
// that applies it and writes the rounded copy.

KERNEL __launch_bounds__(BLOCK_THREADS) sum_squares(float* partials, const float* __restrict__ gradients, size_t count) {
  float sum = 0;
#pragma unroll 4
  for (size_t i = 4 * thread_in_grid(); i < count; i += 4 * threads_in_grid()) {
    float g[4];
    load(g, gradients + i);
    sum += g[0] * g[0] + g[1] * g[1] + g[2] * g[2] + g[3] * g[3];
  }
  write_block_sum(partials, sum);
}

struct Settings {
  double beta1, beta2, epsilon, decay, max_norm;
};

struct Update {
  bool wanted;
  float beta1, mean_gain, beta2, variance_gain, keep, rate, correction, epsilon;
};

KERNEL plan_update(Update* update, float* norm_out, int* steps, const float* rate, const float* partials, int count, Settings s) {
  double squares = 0;
#pragma unroll 8
  for (int i = lane(); i < count; i += WARP) squares += partials[i];
  double norm = sqrt(sum_lanes(squares));
  if (lane() > 0) return;
  *norm_out = norm;
  update->wanted = norm > 0 && norm < infinity();
  if (!update->wanted) return;
  double step = ++*steps, clip = fmin(1.0, s.max_norm / (norm + 1e-6));
  update->beta1 = s.beta1, update->mean_gain = (1 - s.beta1) * clip;
  update->beta2 = s.beta2, update->variance_gain = (1 - s.beta2) * clip * clip;
  update->keep = 1 - *rate * s.decay, update->rate = *rate / (1 - pow(s.beta1, step));
  update->correction = 1 / sqrt(1 - pow(s.beta2, step)), update->epsilon = s.epsilon;
}

KERNEL __launch_bounds__(BLOCK_THREADS)
    apply_update(float* __restrict__ weights, float* __restrict__ mean, float* __restrict__ variance, T* __restrict__ rounded,
                 const float* __restrict__ gradients, const Update* __restrict__ update, size_t count, size_t decayed) {
  const Update u = *update;
  size_t i = 4 * thread_in_grid();
  if (!u.wanted || i >= count) return;
  float w[4], g[4], m[4], v[4], keep = i < decayed ? u.keep : 1;
  load(w, weights + i), load(g, gradients + i), load(m, mean + i), load(v, variance + i);
#pragma unroll
  for (int j = 0; j < 4; j++) {
    m[j] = u.beta1 * m[j] + u.mean_gain * g[j];
    v[j] = u.beta2 * v[j] + u.variance_gain * g[j] * g[j];
    w[j] = keep * w[j] - u.rate * m[j] / (sqrtf(v[j]) * u.correction + u.epsilon);
  }
  store(weights + i, w), store(mean + i, m), store(variance + i, v);
  if (rounded) store(rounded + i, w);
}
