// Centring fused with a product on few axes, in float32, so that the rows are read once.
//
// A block owns ROWS x AXES of the result, and a thread 8 x 8 of it. The next DEPTH columns travel to
// registers while the present ones are multiplied.
#include "mma.cuh"

constexpr int ROWS = 256, AXES = 32, DEPTH = 16, THREADS = 128;
constexpr int STRIDE = DEPTH + 4;  // spreads eight rows over all the banks
constexpr int AT_ONCE = THREADS / 4;  // rows, since four threads fetch each

// fetch loads four neighbours from a row, and zeros beyond its end or if the row does not exist.
INLINE void fetch(float (&x)[4], const float* __restrict__ row, bool exists, int col, int cols) {
  UNROLLED(j, 4 / V) load_if(exists && col + j < cols, reinterpret_cast<float(&)[V]>(x[j]), row + col + j);
}

KERNEL __launch_bounds__(THREADS) project(float* out, const float* __restrict__ x, const float* __restrict__ axes, const float* __restrict__ centre,
                                          const float* __restrict__ bias, const int* live, int capacity, int cols, int count) {
  __shared__ alignas(16) float rows_tile[ROWS][STRIDE], axes_tile[AXES][STRIDE];
  int across = (count + AXES - 1) / AXES, top = blockIdx.x / across * ROWS, left = blockIdx.x % across * AXES;
  int rows = live_rows(live, capacity), own_row = threadIdx.x / 4, quarter = threadIdx.x % 4;

  float sums[8][8] = {}, next_rows[8][4], next_axis[4], next_centre[4];
  auto fetch_all = [&](int first) {
    int col = first + quarter * 4;
    UNROLLED(i, 8) {
      int row = top + i * AT_ONCE + own_row;
      fetch(next_rows[i], x + size_t(row) * cols, row < rows, col, cols);
    }
    fetch(next_axis, axes + size_t(left + own_row) * cols, left + own_row < count, col, cols);
    fetch(next_centre, centre, centre != nullptr, col, cols);
  };
  fetch_all(0);
  for (int first = 0; first < cols && top < rows; first += DEPTH) {
    UNROLLED(i, 8) {
      UNROLLED(j, 4) next_rows[i][j] -= next_centre[j];
      store(&rows_tile[i * AT_ONCE + own_row][quarter * 4], next_rows[i]);
    }
    store(&axes_tile[own_row][quarter * 4], next_axis);
    __syncthreads();
    fetch_all(first + DEPTH);
#pragma unroll 1
    for (int k = 0; k < DEPTH; k += 4) {
      float a[8][4], b[4];
      UNROLLED(i, 8) load(a[i], &rows_tile[i * AT_ONCE + own_row][k]);
      UNROLLED(n, 8) {
        load(b, &axes_tile[4 * n + quarter][k]);
        UNROLLED(j, 4) UNROLLED(i, 8) sums[i][n] += a[i][j] * b[j];
      }
    }
    __syncthreads();
  }

  UNROLLED(n, 8) {
    int axis = left + 4 * n + quarter;
    float offset = bias && axis < count ? bias[axis] : 0;
    UNROLLED(i, 8) {
      int row = top + i * AT_ONCE + own_row;
      if (row < capacity && axis < count) out[size_t(row) * count + axis] = row < rows ? sums[i][n] + offset : 0;
    }
  }
}
