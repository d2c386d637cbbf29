// The moments of a tall matrix in one pass: centring, products and column totals are fused.
//
// A block owns one SIDE x SIDE square of the lower triangle (blockIdx.x) over one band of rows
// (blockIdx.y), and a warp 64 x 32 of it. Blocks of a band run together, so they share its rows
// through the cache. The next rows travel to registers while the present ones are multiplied.
//
// With TENSOR_CORES, a value is split into two bf16, high + low, and a product is high high +
// high low + low high; low low matters only on the diagonal, where it is added apart. That keeps 17
// bits. TF32 keeps 11, which puts the variance of a column with few distinct values off by 5e-4.
#include "mma.cuh"

constexpr int SIDE = 128;
constexpr int DEPTH = 32;  // rows in shared memory
constexpr int EACH = DEPTH / BLOCK_WARPS;
constexpr int PARTIAL = SIDE * (SIDE + 1);  // a square's products, and then its rows' totals

// Square is the first row and column of a numbered square.
struct Square {
  int top, left;

  INLINE Square(int index) {
    int row = 0;
    while (index > row) index -= ++row;
    top = row * SIDE, left = index * SIDE;
  }
};

// Fetched is a thread's four columns of EACH rows.
struct Fetched {
  float x[EACH][4], centre[4];
  int col;

  INLINE Fetched(const float* centres, int first, int cols) : col(first + lane() * 4) {
    UNROLLED(j, 4) centre[j] = col + j < cols ? centres[col + j] : 0;
  }

  // fetch puts the centre in place of what lies outside the matrix, so that it counts as zero.
  INLINE void fetch(const float* __restrict__ from, int first, int end, int cols) {
    UNROLLED(i, EACH) {
      int row = first + i * BLOCK_WARPS + warp();
      UNROLLED(j, 4) x[i][j] = centre[j];
      UNROLLED(j, 4 / V) {
        if (row < end && col + j < cols) load(reinterpret_cast<float(&)[V]>(x[i][j]), from + size_t(row) * cols + col + j);
      }
    }
  }
};

// Columns is what a thread adds up for its four columns.
struct Columns {
  float totals[4] = {}, low_squares[4] = {};
};

// In sums[m][n], 16 x 8, a lane holds rows lane / 4 and eight below, at columns 2 (lane % 4) and the next.
using Sums = float[4][4][4];

#if TENSOR_CORES
struct alignas(16) Panel {
  bf16 high[DEPTH][SIDE + 8], low[DEPTH][SIDE + 8];  // padding spreads eight rows over all the banks

  INLINE void put(int row, const float (&y)[4], float (&rest)[4]) {
    Words<2> rounded = {round_pair(y[0], y[1]), round_pair(y[2], y[3])};
    UNROLLED(j, 4) rest[j] = y[j] - __uint_as_float(j % 2 ? rounded.word[j / 2] & 0xffff0000 : rounded.word[j / 2] << 16);
    *reinterpret_cast<Words<2>*>(&high[row][lane() * 4]) = rounded;
    store(&low[row][lane() * 4], rest);
  }
};

// Tensor cores round their sums towards zero, so each starts afresh and is added up outside them.
INLINE void multiply(Sums& sums, const Panel& a, const Panel& b, int top, int left) {
  unsigned b_high[4][4], b_low[4][4];
  UNROLLED(n, 4) load_transposed_matrices(b_high[n], &b.high[lane()][left + 8 * n]);
  UNROLLED(n, 4) load_transposed_matrices(b_low[n], &b.low[lane()][left + 8 * n]);
  UNROLLED(m, 4) {
    float fresh[4][4] = {};
    UNROLLED(k, 2) {
      unsigned high[4], low[4];
      int row = 16 * k + lane() / 16 * 8 + lane() % 8, col = top + 16 * m + lane() / 8 % 2 * 8;
      load_transposed_matrices(high, &a.high[row][col]), load_transposed_matrices(low, &a.low[row][col]);
      UNROLLED(n, 4) mma(fresh[n], low, b_high[n][2 * k], b_high[n][2 * k + 1]);
      UNROLLED(n, 4) mma(fresh[n], high, b_low[n][2 * k], b_low[n][2 * k + 1]);
      UNROLLED(n, 4) mma(fresh[n], high, b_high[n][2 * k], b_high[n][2 * k + 1]);
    }
    UNROLLED(n, 4) UNROLLED(e, 4) sums[m][n][e] += fresh[n][e];
  }
}
#else
struct alignas(16) Panel {
  float x[DEPTH][SIDE];

  INLINE void put(int row, const float (&y)[4], float (&rest)[4]) {
    UNROLLED(j, 4) rest[j] = 0;
    store(&x[row][lane() * 4], y);
  }
};

// Short sums, added up afterwards, lose less to rounding than one long one.
INLINE void multiply(Sums& sums, const Panel& a, const Panel& b, int top, int left) {
  Sums fresh = {};
#pragma unroll 2
  for (int k = 0; k < DEPTH; k++) {
    float across[4][2];
    UNROLLED(n, 4) load(across[n], &b.x[k][left + 8 * n + lane() % 4 * 2]);
    UNROLLED(m, 4) UNROLLED(e, 4) UNROLLED(n, 4) fresh[m][n][e] += a.x[k][top + 16 * m + e / 2 * 8 + lane() / 4] * across[n][e % 2];
  }
  UNROLLED(m, 4) UNROLLED(n, 4) UNROLLED(e, 4) sums[m][n][e] += fresh[m][n][e];
}
#endif

INLINE void centre_into(Panel& panel, const Fetched& rows, Columns& columns) {
  UNROLLED(i, EACH) {
    float y[4], rest[4];
    UNROLLED(j, 4) y[j] = rows.x[i][j] - rows.centre[j];
    panel.put(i * BLOCK_WARPS + warp(), y, rest);
    UNROLLED(j, 4) columns.totals[j] += y[j], columns.low_squares[j] += rest[j] * rest[j];
  }
}

KERNEL __launch_bounds__(BLOCK_THREADS)
    scatter(float* partials, const float* __restrict__ x, const float* __restrict__ centre, const int* live, int rows, int cols, int first_square) {
  __shared__ Panel down, across;
  __shared__ float low_squares[SIDE];
  Square square(first_square + blockIdx.x);
  bool diagonal = square.top == square.left;
  rows = live_rows(live, rows);
  int band = (rows + gridDim.y * DEPTH - 1) / (gridDim.y * DEPTH) * DEPTH, first = blockIdx.y * band, end = min(first + band, rows);
  int top = warp() / 4 * 64, left = warp() % 4 * 32;
  bool needed = square.top + top < cols && square.left + left < min(cols, square.top + top + 64);

  Sums sums = {};
  Columns columns, unused;
  Fetched a(centre, square.top, cols), b(centre, square.left, cols);
  auto fetch = [&](int row) {
    a.fetch(x, row, end, cols);
    if (!diagonal) b.fetch(x, row, end, cols);
  };
  fetch(first);
  for (int row = first; row < end; row += DEPTH) {
    centre_into(down, a, columns);
    if (!diagonal) centre_into(across, b, unused);
    __syncthreads();
    fetch(row + DEPTH);
    if (needed) multiply(sums, down, diagonal ? down : across, top, left);
    __syncthreads();
  }

  float* partial = partials + (size_t(blockIdx.x) * gridDim.y + blockIdx.y) * PARTIAL;
  sum_warps(partial + SIDE * SIDE, SIDE, columns.totals);
  sum_warps(low_squares, SIDE, columns.low_squares);
  if (!needed) return;
  UNROLLED(m, 4) UNROLLED(n, 4) UNROLLED(half, 2) {
    int i = top + 16 * m + 8 * half + lane() / 4, j = left + 8 * n + lane() % 4 * 2;
    float pair[2];
    UNROLLED(e, 2) pair[e] = sums[m][n][2 * half + e] + (diagonal && i == j + e ? low_squares[i] : 0);
    store(partial + i * SIDE + j, pair);
  }
}

// A block adds up the bands of one row (blockIdx.y) of one square, in their order.
KERNEL __launch_bounds__(SIDE) add_squares(double* products, double* totals, const float* __restrict__ partials, int bands, int cols, int first_square) {
  Square square(first_square + blockIdx.x);
  int i = square.top + blockIdx.y, j = square.left + threadIdx.x;
  if (i >= cols || j > i) return;
  auto sum = [&](int element) {
    double total = 0;
#pragma unroll 4
    for (int band = 0; band < bands; band++) total += partials[(size_t(blockIdx.x) * bands + band) * PARTIAL + element];
    return total;
  };
  double product = sum(blockIdx.y * SIDE + threadIdx.x);
  products[size_t(i) * cols + j] += product;
  if (i == j) totals[i] += sum(SIDE * SIDE + blockIdx.y), totals[cols + i] += product;
}
