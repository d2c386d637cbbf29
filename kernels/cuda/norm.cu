// Layer normalisation, fused with the lookups or the dropout and residual before it.
// Macros: T, the element type; WIDTH, the columns; V, the neighbouring columns of one access.
//
// A warp owns a row and keeps it in registers, so that each tensor crosses the bus once.
#include "common.cuh"

constexpr int CHUNKS = (WIDTH + WARP * V - 1) / (WARP * V);
constexpr int MAX_LOOKUPS = 5;

#define EACH_CHUNK(c) _Pragma("unroll") for (int c = 0; c < CHUNKS; c++)
#define EACH_ELEMENT(c, j) EACH_CHUNK(c) _Pragma("unroll") for (int j = 0; j < V; j++)

INLINE int col(int chunk) { return (chunk * WARP + lane()) * V; }
INLINE bool inside(int chunk) { return (chunk + 1) * WARP * V <= WIDTH || col(chunk) < WIDTH; }

// Row is a lane's share of a row. Columns past the width hold zeros.
struct Row {
  float x[CHUNKS][V] = {};

  Row() = default;

  template <class Element>
  INLINE Row(const Element* matrix, size_t row) {
    EACH_CHUNK(c) load_if(inside(c), x[c], matrix + row * WIDTH + col(c));
  }

  template <class Element>
  INLINE void write(Element* matrix, size_t row) const {
    EACH_CHUNK(c) if (inside(c)) store(matrix + row * WIDTH + col(c), x[c]);
  }

  INLINE void operator+=(const Row& other) { EACH_ELEMENT(c, j) x[c][j] += other.x[c][j]; }

  INLINE void drop(const Dropout& dropout, int row) {
    unsigned key = dropout.row_key(row);
    EACH_CHUNK(c) dropout.apply(x[c], key, col(c));
  }

  INLINE float mean() const {
    float sum = 0;
    EACH_ELEMENT(c, j) sum += x[c][j];
    return sum_lanes(sum) * (1.f / WIDTH);
  }

  INLINE float mean_times(const Row& other) const {
    float sum = 0;
    EACH_ELEMENT(c, j) sum += x[c][j] * other.x[c][j];
    return sum_lanes(sum) * (1.f / WIDTH);
  }

  // The whole block writes the sum of its warps' rows.
  INLINE void write_block_sum(float* matrix, size_t row) const {
    EACH_CHUNK(c) sum_warps(matrix + row * WIDTH + c * WARP * V, WIDTH - c * WARP * V, x[c]);
  }
};

struct Norm {
  const float *scale, *shift;
  T* normed;
  float* inv_std;
  float epsilon;

  INLINE void apply(Row& r, int row) const {
    float mean = r.mean();
    EACH_ELEMENT(c, j) r.x[c][j] = inside(c) ? r.x[c][j] - mean : 0;
    float factor = rsqrtf(r.mean_times(r) + epsilon);
    EACH_ELEMENT(c, j) r.x[c][j] *= factor;
    if (normed) {
      r.write(normed, row);
      if (lane() == 0) inv_std[row] = factor;
    }
    Row s(scale, 0), b(shift, 0);
    EACH_ELEMENT(c, j) r.x[c][j] = r.x[c][j] * s.x[c][j] + b.x[c][j];
  }
};

struct Lookups {
  const float* table[MAX_LOOKUPS];
  const int* ids[MAX_LOOKUPS];
};

KERNEL __launch_bounds__(BLOCK_THREADS) embed(T* out, Lookups lookups, Norm norm, Dropout dropout, const int* live, int rows) {
  int row = blockIdx.x * BLOCK_WARPS + warp();
  if (row >= rows) return;
  Row r;
  if (row < live_rows(live, rows)) {
#pragma unroll
    for (int k = 0; k < MAX_LOOKUPS; k++)
      if (lookups.table[k]) r += Row(lookups.table[k], lookups.ids[k] ? lookups.ids[k][row] : 0);
    norm.apply(r, row);
    r.drop(dropout, row);
  }
  r.write(out, row);
}

KERNEL __launch_bounds__(BLOCK_THREADS)
    add_norm(T* out, fp8* coarse, const T* in, const T* residual, Norm norm, Dropout dropout, const int* live, int rows) {
  int row = blockIdx.x * BLOCK_WARPS + warp();
  if (row >= rows) return;
  Row r;
  if (row < live_rows(live, rows)) {
    r = Row(in, row);
    Row skipped = residual ? Row(residual, row) : Row();
    r.drop(dropout, row);
    r += skipped;
    norm.apply(r, row);
  }
  r.write(out, row);
  if (coarse) r.write(coarse, row);
}

// A warp takes many rows, and sums the three parameters' gradients over them in registers.
// Each block writes one row of each of the three matrices in partials.
KERNEL __launch_bounds__(BLOCK_THREADS) norm_backward(T* d_sum, T* d_in, float* partials, const T* __restrict__ d_out, Norm norm,
                                                      Dropout before, Dropout after, const int* live, int rows) {
  Row d_scale, d_shift, d_bias;
  int end = live_rows(live, rows);
  for (int row = blockIdx.x * BLOCK_WARPS + warp(); row < rows; row += gridDim.x * BLOCK_WARPS) {
    Row d;
    if (row < end) {
      d = Row(d_out, row);
      Row normed(norm.normed, row), scale(norm.scale, 0);
      float inv_std = norm.inv_std[row];
      d.drop(after, row);
      d_shift += d;
      EACH_ELEMENT(c, j) {
        d_scale.x[c][j] += d.x[c][j] * normed.x[c][j];
        d.x[c][j] *= scale.x[c][j];
      }
      float mean = d.mean(), along = d.mean_times(normed);
      EACH_ELEMENT(c, j) d.x[c][j] = inv_std * (d.x[c][j] - mean - normed.x[c][j] * along);
    }
    d.write(d_sum, row);
    d.drop(before, row);
    d_bias += d;
    if (d_in) d.write(d_in, row);
  }
  d_scale.write_block_sum(partials, blockIdx.x);
  d_shift.write_block_sum(partials, gridDim.x + blockIdx.x);
  d_bias.write_block_sum(partials, 2 * gridDim.x + blockIdx.x);
}

// Each row has a block, but only the first row with a given id goes on to gather all rows with it.
// So a table's row has one writer and one order of summation, and the host sorts nothing.
KERNEL __launch_bounds__(BLOCK_THREADS)
    scatter_rows(float* d_table, const int* __restrict__ ids, const T* __restrict__ d_rows, const int* live, int rows) {
  int first = blockIdx.x, end = live_rows(live, rows);
  if (first >= end) return;
  int id = ids[first];
  constexpr int SEARCHED = 8 * BLOCK_THREADS;  // between two chances to give up
  for (int start = 0; start < first; start += SEARCHED) {
    bool seen = false;
#pragma unroll
    for (int i = 0; i < SEARCHED; i += BLOCK_THREADS) {
      int row = start + i + threadIdx.x;
      seen |= row < first && ids[row] == id;
    }
    if (__syncthreads_or(seen)) return;
  }
  Row sum;
  for (int start = first + warp() * WARP; start < end; start += BLOCK_THREADS) {
    unsigned matches = __ballot_sync(ALL_LANES, start + lane() < end && ids[start + lane()] == id);
    for (; matches; matches &= matches - 1) sum += Row(d_rows, start + __ffs(matches) - 1);
  }
  sum.write_block_sum(d_table, id);
}
