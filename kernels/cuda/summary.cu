// The statistics and band energies of series.
#include "common.cuh"

constexpr int STATISTICS = 6;
constexpr float POWER_FLOOR = 1e-6f;

// A warp owns a series. The pyramid's levels take turns in the two halves of its scratch row, which
// stays in cache and sets no limit on the length.
KERNEL __launch_bounds__(BLOCK_THREADS) summarize(float* centred, float* statistics, float* bands, float* scratch,
                                                  const float* __restrict__ x, int rows, int length, int band_count) {
  size_t row = blockIdx.x * BLOCK_WARPS + warp();
  if (row >= rows) return;
  x += row * length, centred += row * length, scratch += 2 * row * length;
  float sum = 0, squares = 0, cubes = 0, fourths = 0, low = infinity(), high = -infinity();
  for (int t = lane(); t < length; t += WARP) sum += x[t];
  float mean = sum_lanes(sum) / length;
  for (int t = lane(); t < length; t += WARP) {
    float c = centred[t] = x[t] - mean;
    squares += c * c, low = fminf(low, c), high = fmaxf(high, c);
  }
  float power = sum_lanes(squares) / length + POWER_FLOOR, scale = 1 / sqrtf(power);
  for (int t = lane(); t < length; t += WARP) {
    float z = (x[t] - mean) * scale;
    cubes += z * z * z, fourths += z * z * z * z;
  }
  float found[STATISTICS] = {mean, logf(power), sum_lanes(cubes) / length, log1pf(sum_lanes(fourths) / length), -max_lanes(-low), max_lanes(high)};
#pragma unroll
  for (int i = 0; i < STATISTICS; i++)
    if (lane() == 0) statistics[row * STATISTICS + i] = found[i];

  const float* level = centred;
  for (int j = 0; j < band_count; j++) {
    __syncwarp();
    float *next = scratch + j % 2 * length, energy = 0;
    int step = min(1 << j, length);
    for (int t = lane(); t < length; t += WARP) {
      float detail = 0.5f * level[t] - 0.25f * (level[max(t - step, 0)] + level[min(t + step, length - 1)]);
      next[t] = level[t] - detail, energy += detail * detail;
    }
    energy = sum_lanes(energy), level = next;
    if (lane() == 0) bands[row * band_count + j] = logf(energy / length + POWER_FLOOR);
  }
}
