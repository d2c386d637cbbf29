// A training step of TransE, TransH or TransR. Macros: those of translation.cuh, and NEGATIVES.
//
// A warp owns a slot of the batch: it draws the triple and its negatives, scores them, and adds
// their gradients to fixed-point sums with integer atomics, whose order cannot matter. A second
// launch updates the rows that were drawn. TransR's products run as tiles around the first launch,
// each within one relation.
#include "translation.cuh"

constexpr int PLACES = 2 + NEGATIVES;  // of a slot: the head, the tail, and the negatives
constexpr int GROUP_SLOTS = (NEGATIVES + 1) / 2;
constexpr float BETA1 = 0.9f, BETA2 = 0.999f, EPSILON = 1e-4f, NEGLIGIBLE = 1.0f / (1 << 12);

struct Step {
  Model model;
  int* sums;
  const int* triples;
  const unsigned *known, *clock;
  int* places;  // twice the entity, plus 1 if it replaces the head; -1 for a negative that is known
  int* starts;  // each relation's first slot
  int* owners;  // for each entity drawn, one of its places; any will do
  float* projected;
  int count, batch;
  unsigned known_mask;
  float unit;  // of the sums

  INLINE unsigned key(unsigned site, int slot) const { return mix(mix(mix(clock[0] + site * DRAW_STRIDE) ^ clock[1]) + slot); }

  INLINE const int* triple(int slot) const {
    unsigned from = size_t(slot) * count / batch, to = size_t(slot + 1) * count / batch;
    return triples + 3 * size_t(from + ((mix(key(0, slot)) >> 1) + clock[2]) % (to - from));
  }

  INLINE bool is_known(unsigned head, unsigned relation, unsigned tail) const {
    unsigned hash = mix(mix(mix(relation + DRAW_STRIDE) + head) + tail), picks = mix(hash + head);
    unsigned bits = 1u << (picks & 31) | 1u << (picks >> 5 & 31) | 1u << (picks >> 10 & 31);
    return (known[hash & known_mask] & bits) == bits;
  }

  // draw fills a slot's places, here and in mine, and returns its relation. A whole warp calls it.
  INLINE int draw(int slot, int* mine) const {
    const int* own = triple(slot);
    int head = own[0], relation = own[1], tail = own[2], before = slot > 0 ? triple(slot - 1)[1] : -1;
    unsigned random = key(1 + clock[2], slot / GROUP_SLOTS);
    for (int p = lane(); p < PLACES; p += WARP) {
      int place = 2 * (p == 0 ? head : tail);
      if (p >= 2) {
        int entity = size_t(mix(random + 2 * (p - 2) * DRAW_STRIDE) >> 1) * model.entities >> 31;
        int swaps_head = mix(random + (2 * (p - 2) + 1) * DRAW_STRIDE) >> 1 & 1;
        place = is_known(swaps_head ? entity : head, relation, swaps_head ? tail : entity) ? -1 : 2 * entity + swaps_head;
      }
      places[slot * PLACES + p] = mine[p] = place;
      if (place >= 0) owners[place / 2] = slot * PLACES + p;
    }
    for (int r = before + 1 + lane(); r <= (slot == batch - 1 ? model.relations : relation); r += WARP) starts[r] = r > relation ? batch : slot;
    return relation;
  }

  INLINE void add(size_t element, float gradient) const { atomicAdd(sums + element, __float2int_rn(gradient * unit)); }
  INLINE void add(int row, const Row& gradient) const { EACH_COLUMN(j) add(size_t(row) * WIDTH + j * WARP + lane(), gradient.x[j]); }
  INLINE const float* entity_at(int place) const { return model.row(max(places[place], 0) / 2); }
};

// slope is the gradient of the distance along a gap, times weight.
INLINE Row slope(const Row& gap, float distance, float weight) {
  Row s;
  if (EUCLIDEAN) weight /= fmaxf(distance, 1e-30f);
  UNROLLED(j, PER_LANE) s.x[j] = EUCLIDEAN ? weight * gap.x[j] : gap.x[j] == 0 ? 0 : gap.x[j] > 0 ? weight : -weight;
  return s;
}

INLINE float length(const Row& gap) {
  float sum = 0;
  UNROLLED(j, PER_LANE) sum = add_gap(sum, gap.x[j]);
  return distance_from(sum_lanes(sum));
}

INLINE Row pick(bool first, const Row& a, const Row& b) {
  Row picked;
  UNROLLED(j, PER_LANE) picked.x[j] = first ? a.x[j] : b.x[j];
  return picked;
}

// weigh sets each negative's weight, the slope of the loss along its violation, and returns the loss.
INLINE float weigh(float* weights, const float* distances, float bar, float sharpness) {
  float top = 0, sum = 0;
  for (int p = 2 + lane(); p < PLACES; p += WARP) top = fmaxf(top, bar - distances[p]), sum += fmaxf(bar - distances[p], 0);
  if (sharpness == 0) {
    for (int p = 2 + lane(); p < PLACES; p += WARP) weights[p] = bar > distances[p] ? 1.0f / NEGATIVES : 0;
    return sum_lanes(sum) / NEGATIVES;
  }
  top = max_lanes(top), sum = 0;
  for (int p = 2 + lane(); p < PLACES; p += WARP) sum += weights[p] = expf(sharpness * (bar - distances[p] - top));
  sum = sum_lanes(sum) + expf(-sharpness * top);
  for (int p = 2 + lane(); p < PLACES; p += WARP) weights[p] = weights[p] / sum < NEGLIGIBLE ? 0 : weights[p] / sum;
  return top + logf(sum) / sharpness;
}

// TransR's places have been drawn and projected. It leaves their gradients where it found them.
KERNEL __launch_bounds__(BLOCK_THREADS) contrast(Step s, float* losses, float margin, float sharpness) {
  __shared__ int all_places[BLOCK_WARPS][PLACES];
  __shared__ float all_distances[BLOCK_WARPS][PLACES], all_weights[BLOCK_WARPS][PLACES];
  int slot = blockIdx.x * BLOCK_WARPS + warp(), *places = all_places[warp()];
  float *distances = all_distances[warp()], *weights = all_weights[warp()];
  if (slot >= s.batch) return;
  int relation = BY_MATRIX ? s.triple(slot)[1] : s.draw(slot, places);
  for (int p = lane(); BY_MATRIX && p < PLACES; p += WARP) places[p] = s.places[slot * PLACES + p];
  __syncwarp();

  Row move(s.model.row(s.model.move_row(relation))), normal, d_normal;
  if (ONTO_PLANE) normal = Row(s.model.row(s.model.projection_row(relation)));
  auto source = [&](int p) { return BY_MATRIX ? s.projected + (size_t(slot) * PLACES + p) * WIDTH : s.model.row(max(places[p], 0) / 2); };
  auto seen = [&](const Row& e) { return ONTO_PLANE ? e.without(normal) : e; };
  auto pass_back = [&](int p, const Row& gradient) {
    if (BY_MATRIX) return gradient.save(source(p));
    if (!ONTO_PLANE) return s.add(places[p] / 2, gradient);
    Row e(source(p));
    float along = gradient.dot(normal);
    d_normal = d_normal.plus(-along, e).plus(-e.dot(normal), gradient);
    s.add(places[p] / 2, gradient.plus(-along, normal));
  };

  // The aims are where the tail and the head should be.
  Row tail_aim = seen(Row(source(0))).plus(1, move), tail = seen(Row(source(1))), head_aim = tail.plus(-1, move);
  auto gap = [&](int p) { return pick(places[p] & 1, head_aim, tail_aim).plus(-1, seen(Row(source(p)))); };
  constexpr int TOGETHER = NEGATIVES < 4 ? 1 : PER_LANE > 8 ? 2 : 4;  // rows in flight
  for (int p = 2; p < PLACES; p += TOGETHER) {
    float found[TOGETHER];
    Row gaps[TOGETHER];
    UNROLLED(n, TOGETHER) gaps[n] = gap(min(p + n, PLACES - 1));
    UNROLLED(n, TOGETHER) found[n] = length(gaps[n]);
    UNROLLED(n, TOGETHER) if (lane() == 0 && p + n < PLACES) distances[p + n] = places[p + n] < 0 ? infinity() : found[n];
  }
  Row own_gap = tail_aim.plus(-1, tail);
  float own = length(own_gap);
  __syncwarp();
  float loss = weigh(weights, distances, margin + own, sharpness), total = 0;
  if (lane() == 0) losses[slot] = loss;
  __syncwarp();

  Row d_head, d_tail;
  for (int p = 2; p < PLACES; p++) {
    if (weights[p] == 0) {
      if (BY_MATRIX) Row().save(source(p));
      continue;
    }
    Row push = slope(gap(p), distances[p], weights[p]);
    bool swaps_head = places[p] & 1;
    d_head = d_head.plus(swaps_head ? 0 : -1, push), d_tail = d_tail.plus(swaps_head ? -1 : 0, push);
    total += weights[p];
    pass_back(p, push);
  }
  if (total == 0 && !BY_MATRIX) return;
  Row pull = slope(own_gap, own, total);
  s.add(s.model.move_row(relation), d_head.plus(1, pull).plus(-1, d_tail));
  pass_back(0, d_head.plus(1, pull)), pass_back(1, d_tail.plus(-1, pull));
  if (ONTO_PLANE) s.add(s.model.projection_row(relation), d_normal);
}

// A warp takes a relation's row, or else a place, whose entity it updates if the place owns it.
KERNEL __launch_bounds__(BLOCK_THREADS) update_rows(Step s, float* means, float* variances, const float* rates, float matrix_rate) {
  const Model m = s.model;
  int task = blockIdx.x * BLOCK_WARPS + warp(), place = task - m.relations * (1 + PROJECTION_ROWS), row = m.entities + task;
  float rate = *rates;
  bool unit = false;
  if (place >= 0) {
    if (place >= s.batch * PLACES || s.places[place] < 0) return;
    row = s.places[place] / 2, unit = true;
    if (!__all_sync(ALL_LANES, s.owners[row] == place)) return;
    if (lane() == 0) s.owners[row] = -1;  // leaves no trace of which place won
  } else {
    int relation = task;
    if (task >= m.relations) relation = (task - m.relations) / max(PROJECTION_ROWS, 1), unit = ONTO_PLANE, rate *= BY_MATRIX ? matrix_rate : 1;
    if (s.starts[relation] == s.starts[relation + 1]) return;
  }
  size_t at = size_t(row) * WIDTH;
  float* sums = reinterpret_cast<float*>(s.sums) + at;
  Row w(m.weights + at), mean(means + at), variance(variances + at), g(sums);
  UNROLLED(j, PER_LANE) g.x[j] = __float_as_int(g.x[j]) * (1 / s.unit);
  if (unit) g = g.without(w);
  UNROLLED(j, PER_LANE) {
    mean.x[j] = BETA1 * mean.x[j] + (1 - BETA1) * g.x[j];
    variance.x[j] = BETA2 * variance.x[j] + (1 - BETA2) * g.x[j] * g.x[j];
    w.x[j] -= __fdividef(rate * mean.x[j], sqrtf(variance.x[j]) + EPSILON);
  }
  if (unit) w = Row().plus(rsqrtf(fmaxf(w.dot(w), 1e-30f)), w);
  w.save(m.weights + at), mean.save(means + at), variance.save(variances + at), Row().save(sums);
}

#if PROJECTION == 2

KERNEL __launch_bounds__(BLOCK_THREADS) draw_batch(Step s) {
  int slot = blockIdx.x * BLOCK_WARPS + warp();
  if (slot < s.batch) s.draw(slot, s.places + slot * PLACES);
}

// Stretch is the block's places: at most size of them, all of one relation. A relation's stretches
// are numbered from its first place over size, plus its own number, which leaves each enough.
struct Stretch {
  int relation, first, count;

  INLINE Stretch(const Step& s, int size) {
    __shared__ int found;
    auto number = [&](int r) { return s.starts[r] * PLACES / size + r; };
    for (int r = threadIdx.x; r < s.model.relations; r += BLOCK_THREADS)
      if (number(r) <= blockIdx.x && (blockIdx.x < number(r + 1) || r == s.model.relations - 1)) found = r;
    __syncthreads();
    relation = found, first = s.starts[relation] * PLACES + (blockIdx.x - number(relation)) * size;
    count = min(size, s.starts[relation + 1] * PLACES - first);
  }
};

KERNEL __launch_bounds__(BLOCK_THREADS) project_places(Step s) {
  Stretch own(s, TILE);
  if (own.count <= 0) return;
  int left = blockIdx.y * TILE;
  const float* matrix = s.model.row(s.model.projection_row(own.relation)) + left;
  float* out = s.projected + size_t(own.first) * WIDTH + left;
  multiply_tile<true, false>(
      own.count, WIDTH - left, WIDTH, [&](int i, int k) { return s.entity_at(own.first + i)[k]; }, [&](int j, int k) { return matrix[k * WIDTH + j]; },
      [&](int i, int j, float x) { out[i * WIDTH + j] = x; });
}

KERNEL __launch_bounds__(BLOCK_THREADS) add_to_entities(Step s) {
  Stretch own(s, TILE);
  if (own.count <= 0) return;
  int left = blockIdx.y * TILE;
  const float *matrix = s.model.row(s.model.projection_row(own.relation) + left), *gradients = s.projected + size_t(own.first) * WIDTH;
  multiply_tile<true, true>(
      own.count, WIDTH - left, WIDTH, [&](int i, int k) { return gradients[i * WIDTH + k]; }, [&](int j, int k) { return matrix[j * WIDTH + k]; },
      [&](int i, int j, float x) {
        if (x != 0) s.add(size_t(s.places[own.first + i] / 2) * WIDTH + left + j, x);
      });
}

KERNEL __launch_bounds__(BLOCK_THREADS) add_to_matrices(Step s, int depth) {
  Stretch own(s, depth);
  if (own.count <= 0) return;
  int top = blockIdx.y * TILE, left = blockIdx.z * TILE;
  const float* gradients = s.projected + size_t(own.first) * WIDTH + left;
  size_t corner = size_t(s.model.projection_row(own.relation) + top) * WIDTH + left;
  multiply_tile<false, false>(
      WIDTH - top, WIDTH - left, own.count, [&](int i, int k) { return s.entity_at(own.first + k)[top + i]; },
      [&](int j, int k) { return gradients[k * WIDTH + j]; }, [&](int i, int j, float x) { s.add(corner + i * WIDTH + j, x); });
}

#endif
