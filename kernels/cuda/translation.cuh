// What training and ranking share in the models of kernels/translation.go.
// Macros: WIDTH; PROJECTION, a kernels.Projection; EUCLIDEAN, true or false.
#pragma once
#include "mma.cuh"

constexpr bool ONTO_PLANE = PROJECTION == 1, BY_MATRIX = PROJECTION == 2;
constexpr int PROJECTION_ROWS = BY_MATRIX ? WIDTH : ONTO_PLANE;

struct Model {
  float* weights;
  int entities, relations;

  INLINE int move_row(int relation) const { return entities + relation; }
  INLINE int projection_row(int relation) const { return entities + relations + relation * PROJECTION_ROWS; }
  INLINE float* row(int i) const { return weights + size_t(i) * WIDTH; }
};

// Row is a row spread over a warp. Neighbouring lanes hold neighbouring columns, so that any width
// works and a warp's atomics fall in one line.
constexpr int PER_LANE = (WIDTH + WARP - 1) / WARP;
#define EACH_COLUMN(j) UNROLLED(j, PER_LANE) if (WIDTH % WARP == 0 || j * WARP + lane() < WIDTH)

struct Row {
  float x[PER_LANE] = {};

  Row() = default;
  INLINE explicit Row(const float* from) { EACH_COLUMN(j) x[j] = from[j * WARP + lane()]; }
  INLINE void save(float* to) const { EACH_COLUMN(j) to[j * WARP + lane()] = x[j]; }

  INLINE Row plus(float scale, const Row& other) const {
    Row sum;
    UNROLLED(j, PER_LANE) sum.x[j] = x[j] + scale * other.x[j];
    return sum;
  }
  INLINE float dot(const Row& other) const {
    float sum = 0;
    UNROLLED(j, PER_LANE) sum += x[j] * other.x[j];
    return sum_lanes(sum);
  }
  INLINE Row without(const Row& unit) const { return plus(-dot(unit), unit); }
};

INLINE float add_gap(float sum, float gap) { return EUCLIDEAN ? fmaf(gap, gap, sum) : sum + fabsf(gap); }
INLINE float distance_from(float sum) { return EUCLIDEAN ? sqrtf(sum) : sum; }

// A block folds a TILE x TILE tile of pairs of vectors, and a thread owns 4 x 4 of them.
constexpr int TILE = 64, TILE_DEPTH = 16, TILE_LOADS = TILE * TILE_DEPTH / BLOCK_THREADS;

// Strip carries TILE_DEPTH terms of a tile's vectors from global to shared memory. ALONG says that
// the terms of one vector are neighbours in global memory.
template <bool ALONG>
struct Strip {
  float held[TILE_LOADS];

  static INLINE int vector(int n) { return ALONG ? threadIdx.x / TILE_DEPTH + n * (BLOCK_THREADS / TILE_DEPTH) : threadIdx.x % TILE; }
  static INLINE int term(int n) { return ALONG ? threadIdx.x % TILE_DEPTH : threadIdx.x / TILE + n * (BLOCK_THREADS / TILE); }

  template <class Source>
  INLINE void fetch(Source source, int vectors, int first, int depth) {
    UNROLLED(n, TILE_LOADS) held[n] = vector(n) < vectors && first + term(n) < depth ? source(vector(n), first + term(n)) : 0;
  }
  INLINE void put(float (&shared)[TILE_DEPTH][TILE + 4]) const { UNROLLED(n, TILE_LOADS) shared[term(n)][vector(n)] = held[n]; }
};

// fold_tile calls finish(i, j, the fold over k < depth of a(i, k) and b(j, k)), for i < rows and j < cols.
template <bool A_ALONG, bool B_ALONG, class A, class B, class Fold, class Finish>
INLINE void fold_tile(int rows, int cols, int depth, A a, B b, Fold fold, Finish finish) {
  __shared__ alignas(16) float left[TILE_DEPTH][TILE + 4], right[TILE_DEPTH][TILE + 4];
  Strip<A_ALONG> next_a;
  Strip<B_ALONG> next_b;
  float sums[4][4] = {};
  int top = threadIdx.x / 16 * 4, side = threadIdx.x % 16 * 4;
  next_a.fetch(a, rows, 0, depth), next_b.fetch(b, cols, 0, depth);
  for (int first = 0; first < depth; first += TILE_DEPTH) {
    next_a.put(left), next_b.put(right);
    __syncthreads();
    next_a.fetch(a, rows, first + TILE_DEPTH, depth), next_b.fetch(b, cols, first + TILE_DEPTH, depth);
    if (top < rows) {
      UNROLLED(k, TILE_DEPTH) {
        float x[4], y[4];
        load(x, &left[k][top]), load(y, &right[k][side]);
        UNROLLED(i, 4) UNROLLED(j, 4) sums[i][j] = fold(sums[i][j], x[i], y[j]);
      }
    }
    __syncthreads();
  }
  // The results turn through shared memory, so that a warp finishes neighbouring columns.
  UNROLLED(i, 4) {
    store(&left[top / 4][side], sums[i]);
    __syncthreads();
    UNROLLED(n, TILE_LOADS) {
      int row = Strip<false>::term(n), col = Strip<false>::vector(n);
      if (4 * row + i < rows && col < cols) finish(4 * row + i, col, left[row][col]);
    }
    __syncthreads();
  }
}

template <bool A_ALONG, bool B_ALONG, class A, class B, class Finish>
INLINE void multiply_tile(int rows, int cols, int depth, A a, B b, Finish finish) {
  fold_tile<A_ALONG, B_ALONG>(rows, cols, depth, a, b, [](float sum, float x, float y) { return fmaf(x, y, sum); }, finish);
}
