// Element-wise operations on a matrix, and sums of its rows.
// Macros: T, the element type; V, the neighbouring columns that a thread owns.
//
// A block owns WARP * V columns (blockIdx.x) of a band of rows (blockIdx.y). Its warps take the
// band's rows in turn, DEPTH at a time so that several loads are in flight.
#include "common.cuh"

constexpr int DEPTH = 4;

enum Activation { IDENTITY, RELU, GELU, GELU_TANH };

struct Curve {
  float value, slope;
};

template <Activation F>
INLINE Curve evaluate(float x) {
  if constexpr (F == RELU) return {x < 0 ? 0 : x, x > 0 ? 1.f : 0.f};
  if constexpr (F == GELU) {
    // Abramowitz and Stegun's 7.1.26 gives P(Z > |x|) within 1e-7, in half the instructions of erff.
    float t = __fdividef(1, 1 + 0.23164189f * fabsf(x)), bell = __expf(-0.5f * x * x);
    float tail = t * (0.127414796f + t * (-0.142248368f + t * (0.710706871f + t * (-0.726576014f + t * 0.530702715f)))) * bell;
    float below = x < 0 ? tail : 1 - tail;
    return {x * below, below + 0.398942280f * x * bell};
  }
  if constexpr (F == GELU_TANH) {
    float gate = 1 / (1 + __expf(-x * (1.595769122f + 0.071354816f * x * x)));
    return {x * gate, gate + gate * (1 - gate) * x * (1.595769122f + 0.214064449f * x * x)};
  }
  return {x, 1};
}

// with_curve branches once for all of a thread's elements: visit gets the function to call.
template <class Visit>
INLINE void with_curve(Activation f, Visit visit) {
  if (f == RELU) visit([](float x) { return evaluate<RELU>(x); });
  if (f == GELU) visit([](float x) { return evaluate<GELU>(x); });
  if (f == GELU_TANH) visit([](float x) { return evaluate<GELU_TANH>(x); });
}

struct Shape {
  const int* live;
  int rows, cols, band;

  INLINE int col() const { return (blockIdx.x * WARP + lane()) * V; }
  INLINE int first_row() const { return blockIdx.y * band + warp(); }
  INLINE int end_row() const { return col() < cols ? min(rows, int(blockIdx.y + 1) * band) : 0; }
};

// Rows is a thread's share of one pass: V columns of DEPTH rows.
struct Rows {
  float x[DEPTH][V];

  // Spare rows read as zeros.
  template <class Element>
  INLINE Rows(const Element* from, const Shape& s, int row) {
    int end = min(s.end_row(), live_rows(s.live, s.rows));
#pragma unroll
    for (int i = 0; i < DEPTH; i++) load_if(row + i * BLOCK_WARPS < end, x[i], from + size_t(row + i * BLOCK_WARPS) * s.cols + s.col());
  }

  template <class Element>
  INLINE void write(Element* to, const Shape& s, int row) const {
#pragma unroll
    for (int i = 0; i < DEPTH; i++)
      if (row + i * BLOCK_WARPS < s.end_row()) store(to + size_t(row + i * BLOCK_WARPS) * s.cols + s.col(), x[i]);
  }

  INLINE void drop(const Dropout& dropout, const Shape& s, int row) {
#pragma unroll
    for (int i = 0; i < DEPTH; i++) dropout.apply(x[i], dropout.row_key(row + i * BLOCK_WARPS), s.col());
  }
};

#define EACH_PASS(row, s) for (int row = s.first_row(), end = s.end_row(); row < end; row += DEPTH * BLOCK_WARPS)
#define EACH_ELEMENT(i, j) _Pragma("unroll") for (int i = 0; i < DEPTH; i++) _Pragma("unroll") for (int j = 0; j < V; j++)

// The bias is for a product that had no epilogue.
KERNEL __launch_bounds__(BLOCK_THREADS) activate(Shape s, T* out, const T* in, const T* bias, Activation f, Dropout dropout) {
  float shift[V];
  load_if(bias && s.col() < s.cols, shift, bias + s.col());
  EACH_PASS(row, s) {
    Rows r(in, s, row);
    EACH_ELEMENT(i, j) r.x[i][j] += shift[j];
    with_curve(f, [&](auto curve) { EACH_ELEMENT(i, j) r.x[i][j] = curve(r.x[i][j]).value; });
    r.drop(dropout, s, row);
    r.write(out, s, row);
  }
}

// Each band writes its own row of partial sums.
KERNEL __launch_bounds__(BLOCK_THREADS)
    activate_backward(Shape s, T* d_in, float* partials, const T* d_out, const T* in, Activation f, Dropout dropout) {
  float sums[V] = {};
  EACH_PASS(row, s) {
    Rows d(d_out, s, row);
    with_curve(f, [&](auto curve) {
      Rows r(in, s, row);
      EACH_ELEMENT(i, j) d.x[i][j] *= curve(r.x[i][j]).slope;
    });
    d.drop(dropout, s, row);
    if (d_in) d.write(d_in, s, row);
    EACH_ELEMENT(i, j) sums[j] += d.x[i][j];
  }
  int first = blockIdx.x * WARP * V;
  if (partials) sum_warps(partials + size_t(blockIdx.y) * s.cols + first, s.cols - first, sums);
}

KERNEL __launch_bounds__(BLOCK_THREADS) add(Shape s, T* out, const T* a, const T* b) {
  EACH_PASS(row, s) {
    Rows sum(a, s, row), other(b, s, row);
    EACH_ELEMENT(i, j) sum.x[i][j] += other.x[i][j];
    sum.write(out, s, row);
  }
}

KERNEL __launch_bounds__(BLOCK_THREADS) from_float(Shape s, T* out, const float* in) {
  EACH_PASS(row, s) Rows(in, s, row).write(out, s, row);
}

KERNEL __launch_bounds__(BLOCK_THREADS) to_float(Shape s, float* out, const T* in) {
  EACH_PASS(row, s) Rows(in, s, row).write(out, s, row);
}

KERNEL __launch_bounds__(BLOCK_THREADS) to_fp8(Shape s, fp8* out, const T* in, float factor) {
  EACH_PASS(row, s) {
    Rows r(in, s, row);
    EACH_ELEMENT(i, j) r.x[i][j] *= factor;
    r.write(out, s, row);
  }
}
