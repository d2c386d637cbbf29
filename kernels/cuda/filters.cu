// Dilated filters, pooled to shares of positive outputs. Macros: WIDTH, the channels that a group reads.
#include "common.cuh"

constexpr int TAPS = 9, REACH = TAPS / 2;
constexpr int FILTERS = 64, OWNED = FILTERS / WARP;
constexpr int GROUP_DILATION = 0, GROUP_FROM = 1, GROUP_TO = 2, GROUP_CHANNELS = 3;

// Pipeline is a lane's filters in transposed form: each sample is multiplied into the nine responses
// that it belongs to, and the oldest of those is then complete.
struct Pipeline {
  float taps[WIDTH][TAPS][OWNED], bias[OWNED], pending[TAPS][OWNED];
  const float* channels[WIDTH];

  INLINE void feed(int t, int length) {
#pragma unroll
    for (int c = 0; c < WIDTH; c++) {
      float sample = unsigned(t) < unsigned(length) ? channels[c][t] : 0;
#pragma unroll
      for (int k = TAPS - 1; k >= 0; k--)
#pragma unroll
        for (int f = 0; f < OWNED; f++) pending[k][f] = fmaf(taps[c][k][f], sample, c > 0 ? pending[k][f] : k > 0 ? pending[k - 1][f] : bias[f]);
    }
  }
};

// A warp owns one row and one group (blockIdx.y), and a lane two filters, whose taps stay in
// registers. The warp walks each phase of the dilation in turn, so one broadcast load feeds 18
// multiply-adds in every lane. Responses never reach memory, and the counts are integers.
KERNEL __launch_bounds__(BLOCK_THREADS)
    filter_shares(float* __restrict__ out, const float* __restrict__ x, const int* __restrict__ groups, const float* __restrict__ taps,
                  const float* __restrict__ bias, int rows, int cols, int length) {
  size_t row = blockIdx.x * BLOCK_WARPS + warp();
  if (row >= rows) return;
  const int g = blockIdx.y, *group = groups + g * (GROUP_CHANNELS + WIDTH);
  const int dilation = group[GROUP_DILATION], from = group[GROUP_FROM], to = group[GROUP_TO];
  Pipeline p = {};
  load(p.bias, bias + g * FILTERS + lane() * OWNED);
#pragma unroll
  for (int c = 0; c < WIDTH; c++) {
    p.channels[c] = x + row * cols + group[GROUP_CHANNELS + c] * length;
#pragma unroll
    for (int k = 0; k < TAPS; k++) load(p.taps[c][k], taps + ((g * WIDTH + c) * TAPS + k) * FILTERS + lane() * OWNED);
  }
  int counts[OWNED] = {};
  for (int first = from; first < min(from + dilation, to); first++) {
#pragma unroll
    for (int k = -REACH; k < REACH; k++) p.feed(first + k * dilation, length);
#pragma unroll 4
    for (int t = first; t < to; t += dilation) {
      p.feed(t + REACH * dilation, length);
#pragma unroll
      for (int f = 0; f < OWNED; f++) counts[f] += p.pending[TAPS - 1][f] > 0;
    }
  }
  float shares[OWNED];
#pragma unroll
  for (int f = 0; f < OWNED; f++) shares[f] = counts[f] * (1.0f / (to - from));
  store(out + (row * gridDim.y + g) * FILTERS + lane() * OWNED, shares);
}
