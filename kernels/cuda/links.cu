// Link prediction: every entity is projected, tiles find its distance to every query, and then a
// block for each query strikes out the known answers and ranks the rest. Macros: those of translation.cuh.
#include "translation.cuh"

struct Query {
  int anchor, wants_head, answer, known_from, known_to;
};

KERNEL __launch_bounds__(BLOCK_THREADS) project_entities(float* out, Model m, const int* relation) {
  const float* projection = m.row(m.projection_row(*relation));
  if constexpr (BY_MATRIX) {
    int top = blockIdx.x * TILE, left = blockIdx.y * TILE;
    multiply_tile<true, false>(
        m.entities - top, WIDTH - left, WIDTH, [&](int i, int k) { return m.row(top + i)[k]; }, [&](int j, int k) { return projection[k * WIDTH + left + j]; },
        [&](int i, int j, float x) { out[size_t(top + i) * WIDTH + left + j] = x; });
  } else if (int entity = blockIdx.x * BLOCK_WARPS + warp(); entity < m.entities) {
    Row(m.row(entity)).without(Row(projection)).save(out + size_t(entity) * WIDTH);
  }
}

KERNEL __launch_bounds__(BLOCK_THREADS)
    measure_links(float* distances, Model m, const float* seen, const int* relation, const Query* queries, const int* live, int rows) {
  int left = blockIdx.x * TILE, top = blockIdx.y * TILE, count = live_rows(live, rows) - top;
  if (count <= 0) return;
  const float* move = m.row(m.move_row(*relation));
  fold_tile<true, true>(
      count, m.entities - left, WIDTH,
      [&](int i, int k) { return seen[size_t(queries[top + i].anchor) * WIDTH + k] + (queries[top + i].wants_head ? -move[k] : move[k]); },
      [&](int j, int k) { return seen[size_t(left + j) * WIDTH + k]; }, [](float sum, float aim, float e) { return add_gap(sum, aim - e); },
      [&](int i, int j, float sum) { distances[size_t(top + i) * m.entities + left + j] = distance_from(sum); });
}

// Key orders candidates by distance and then by entity: the bits of a positive float rise with it.
using Key = unsigned long long;

// combine folds a value from each thread, and gives all of them the result.
template <class Fold>
INLINE Key combine(Key x, Fold fold) {
  __shared__ Key shares[BLOCK_WARPS];
  for (int step = WARP / 2; step > 0; step /= 2) x = fold(x, __shfl_xor_sync(ALL_LANES, x, step));
  __syncthreads();
  if (lane() == 0) shares[warp()] = x;
  __syncthreads();
  x = shares[0];
  for (int w = 1; w < BLOCK_WARPS; w++) x = fold(x, shares[w]);
  return x;
}

KERNEL __launch_bounds__(BLOCK_THREADS) rank_links(int* counts, int* best, float* best_distances, int top, float* all_distances, int entities,
                                                   const int* known, const Query* queries, const int* live, int rows) {
  if (blockIdx.x >= live_rows(live, rows)) return;
  const Query q = queries[blockIdx.x];
  float *distances = all_distances + size_t(blockIdx.x) * entities, own = distances[q.answer];
  __syncthreads();
  for (int i = q.known_from + threadIdx.x; i < q.known_to; i += BLOCK_THREADS) distances[known[i]] = infinity();
  __syncthreads();
  if (counts) {
    Key both = 0;
    for (int e = threadIdx.x; e < entities; e += BLOCK_THREADS) both += e == q.answer ? 0 : (distances[e] < own) + (Key(distances[e] == own) << 32);
    both = combine(both, [](Key a, Key b) { return a + b; });
    if (threadIdx.x < 2) counts[2 * blockIdx.x + threadIdx.x] = both >> 32 * threadIdx.x;
  }
  // Each thread offers the best of its own entities, and only the winner looks again.
  const Key none = Key(__float_as_uint(infinity())) << 32;
  auto least = [](Key a, Key b) { return a < b ? a : b; };
  Key offer = none, taken = none;
  for (int n = 0; n < top; n++) {
    if (n == 0 || (offer == taken && offer != none)) {
      offer = none;
      for (int e = threadIdx.x; e < entities; e += BLOCK_THREADS) {
        Key key = Key(__float_as_uint(distances[e])) << 32 | e;
        if (n == 0 || key > taken) offer = least(offer, key);
      }
    }
    taken = combine(offer, least);
    if (threadIdx.x > 0) continue;
    best[size_t(blockIdx.x) * top + n] = taken == none ? -1 : int(taken);
    best_distances[size_t(blockIdx.x) * top + n] = taken == none ? 0 : __uint_as_float(taken >> 32);
  }
}
