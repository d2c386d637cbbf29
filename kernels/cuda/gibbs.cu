// A sweep of Gibbs sampling, for TOPICS topics and blocks of THREADS threads.
//
// Eight lanes own a document, and each owns DEPTH neighbouring topics of it, whose counts it keeps in
// shared memory. The lanes read eight tokens at once, each does one token's hashing and division, and
// then they draw the eight in turn. Every float operation is rounded as on the CPU, in the same order,
// and counts move by integer atomics, so the topics are the same there.
#include "common.cuh"

constexpr int LANES = 8;
constexpr int DEPTH = (TOPICS + LANES - 1) / LANES;
constexpr int QUADS = DEPTH / 4;
constexpr int STRIDE = (TOPICS + 31) / 32 * 32;  // of the table
constexpr bool IN_REGISTERS = DEPTH <= 32;       // otherwise the search works the sums out again

// A row of the table has each lane's topics in fours, and then the rest singly.
INLINE int slot_of(int owner, int r) { return r < 4 * QUADS ? (r / 4 * LANES + owner) * 4 + r % 4 : r * LANES + owner; }

// A block sums WARP topics (blockIdx.x) over its share of the words (blockIdx.y).
KERNEL __launch_bounds__(BLOCK_THREADS) total_topics(unsigned long long* totals, const int* __restrict__ counts, int words) {
  int k = blockIdx.x * WARP + lane();
  if (k >= TOPICS) return;
  unsigned long long sum = 0;
#pragma unroll 8
  for (size_t word = blockIdx.y * BLOCK_WARPS + warp(); word < words; word += gridDim.y * BLOCK_WARPS) sum += counts[word * TOPICS + k];
  atomicAdd(totals + k, sum);
}

// The same split. The row after the words takes the inverses of the totals.
KERNEL __launch_bounds__(BLOCK_THREADS)
    tabulate_counts(float* table, const long long* __restrict__ totals, const int* __restrict__ counts, int words, float beta) {
  int k = blockIdx.x * WARP + lane(), slot = slot_of(k / DEPTH, k % DEPTH);
  if (k >= LANES * DEPTH) return;
  float inverse = k < TOPICS ? __fdiv_rn(1, __fadd_rn(float(totals[k]), __fmul_rn(words, beta))) : 0;
  if (blockIdx.y == 0 && warp() == 0) table[size_t(words) * STRIDE + k] = inverse;
#pragma unroll 4
  for (size_t word = blockIdx.y * BLOCK_WARPS + warp(); word < words; word += gridDim.y * BLOCK_WARPS)
    table[word * STRIDE + slot] = k < TOPICS ? __fmul_rn(__fadd_rn(counts[word * TOPICS + k], beta), inverse) : 0;
}

__shared__ alignas(16) float shares[(DEPTH + 3) / 4][THREADS][4];

INLINE float& share_of(int thread, int r) { return shares[r / 4][thread][r % 4]; }

// each_sum gives visit the running sums of the lane's weights.
template <class Visit>
INLINE void each_sum(const float* __restrict__ row, int owner, Visit visit) {
  float sum = 0, mine[4], words[4];
#pragma unroll(IN_REGISTERS ? 8 : 4)
  for (int q = 0; q < QUADS; q++) {
    load(words, row + slot_of(owner, 4 * q));
    load(mine, shares[q][threadIdx.x]);
#pragma unroll
    for (int i = 0; i < 4; i++) visit(4 * q + i, sum = __fadd_rn(sum, __fmul_rn(mine[i], words[i])));
  }
#pragma unroll
  for (int r = 4 * QUADS; r < DEPTH; r++) visit(r, sum = __fadd_rn(sum, __fmul_rn(share_of(threadIdx.x, r), row[slot_of(owner, r)])));
}

INLINE int draw_topic(const float* __restrict__ row, int owner, float uniform) {
  float sums[IN_REGISTERS ? DEPTH : 1], own;
  each_sum(row, owner, [&](int r, float sum) { own = sums[IN_REGISTERS ? r : 0] = sum; });
  float up_to = own;
#pragma unroll
  for (int step = 1; step <= 2; step++) {
    float before = __shfl_up_sync(ALL_LANES, up_to, step, 4);
    if (owner % 4 >= step) up_to = __fadd_rn(up_to, before);
  }
  float lower = __shfl_sync(ALL_LANES, up_to, 3, LANES), upper = __shfl_sync(ALL_LANES, up_to, 7, LANES);
  if (owner >= 4) up_to = __fadd_rn(up_to, lower);
  float room = __fsub_rn(__fmul_rn(uniform, __fadd_rn(upper, lower)), __fsub_rn(up_to, own));
  int passed = 0;
  if constexpr (IN_REGISTERS) {
#pragma unroll
    for (int r = 0; r < DEPTH; r++) passed += sums[r] <= room;
  } else {
    each_sum(row, owner, [&](int, float sum) { passed += sum <= room; });
  }
  return min(sum_lanes<LANES>(passed), TOPICS - 1);
}

KERNEL __launch_bounds__(THREADS)
    sample_topics(int* topics, int* counts, int* histogram, const float* __restrict__ table, const int* __restrict__ starts,
                  const int* __restrict__ words, const int* __restrict__ weights, const float* __restrict__ alpha,
                  const unsigned* __restrict__ key, unsigned site, int documents, int vocabulary, int bins, int unit) {
  const int document = thread_in_grid() / LANES, owner = threadIdx.x % LANES, first_thread = threadIdx.x - owner;
  const int start = starts[min(document, documents)], length = starts[min(document + 1, documents)] - start;
  topics += start, words += start, weights += WEIGHTED ? start : 0;

  for (int r = 0; r < DEPTH; r++) share_of(threadIdx.x, r) = 0;
  __syncwarp();
  for (int i = owner; i < length; i += LANES) {
    unsigned k = topics[i];
    atomicAdd(reinterpret_cast<int*>(&share_of(first_thread + k / DEPTH, k % DEPTH)), WEIGHTED ? weights[i] : 1);
  }
  __syncwarp();
  for (int r = 0, k = owner * DEPTH; r < DEPTH && k < TOPICS; r++, k++) {
    int count = __float_as_int(share_of(threadIdx.x, r));
    if (histogram && count > 0) atomicAdd(histogram + k * bins + min((unsigned(count) + unit / 2) / unit, bins - 1), 1);
    share_of(threadIdx.x, r) = __fadd_rn(count, alpha[k]);
  }

  const unsigned row_key = Dropout{key, nullptr, site, 1}.row_key(document);
  for (int base = 0; __any_sync(ALL_LANES, base < length); base += LANES) {
    // A lane past the end holds a token that weighs nothing.
    const int i = base + owner;
    int word = 0, weight = 0;
    unsigned from = 0, to;
    float keep = 1, uniform = float(mix(row_key + i * DRAW_STRIDE) >> 8) * (1.0f / (1 << 24));
    if (i < length) {
      word = words[i], from = topics[i], weight = WEIGHTED ? weights[i] : 1;
      // The table is shared, so the change that the token's absence makes there goes into the document's factor.
      float p = table[size_t(word) * STRIDE + slot_of(from / DEPTH, from % DEPTH)];
      float part = __fmul_rn(weight, table[size_t(vocabulary) * STRIDE + from]);
      keep = __fdiv_rn(__fsub_rn(p, part), __fsub_rn(p, __fmul_rn(p, part)));
    }
#pragma unroll(IN_REGISTERS ? 4 : 1)
    for (int turn = 0; turn < LANES; turn++) {
      const float* row = table + size_t(__shfl_sync(ALL_LANES, word, turn, LANES)) * STRIDE;
      const float own = WEIGHTED ? __shfl_sync(ALL_LANES, weight, turn, LANES) : base + turn < length;
      const float factor = __shfl_sync(ALL_LANES, keep, turn, LANES);
      const unsigned left = __shfl_sync(ALL_LANES, from, turn, LANES) - owner * DEPTH;
      float without;
      if (left < DEPTH) {
        without = __fsub_rn(share_of(threadIdx.x, left), own);
        share_of(threadIdx.x, left) = __fmul_rn(without, factor);
      }
      const unsigned drawn = draw_topic(row, owner, __shfl_sync(ALL_LANES, uniform, turn, LANES)), joined = drawn - owner * DEPTH;
      if (left < DEPTH) share_of(threadIdx.x, left) = without;
      if (joined < DEPTH) share_of(threadIdx.x, joined) = __fadd_rn(share_of(threadIdx.x, joined), own);
      if (owner == turn) to = drawn;
    }
    if (i < length && to != from) {
      topics[i] = to;
      atomicAdd(counts + size_t(word) * TOPICS + from, -weight);
      atomicAdd(counts + size_t(word) * TOPICS + to, weight);
    }
  }
}
