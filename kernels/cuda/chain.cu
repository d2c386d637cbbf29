// The linear-chain CRF. Macros: T, the compute type; TAGS.
//
// A block walks one sequence at a time, and a thread owns one tag: its column of the moves going
// forwards, and its row going backwards. With few tags, those stay in registers.
//
// The forward pass saves two things for each row and tag: the log weight of the paths that arrive
// there, and that of the paths that leave, which has the emission added and the row's largest taken
// off. The backward pass hands each tag's probability to the tags before it, in proportion to their
// shares of what arrived. Each block counts its own moves, and the blocks are added in order.
#include "sequence.cuh"

constexpr int SIDE = TAGS + 1, EDGE = TAGS;  // the start or the end
constexpr int WARPS = (TAGS + WARP - 1) / WARP, THREADS = WARPS * WARP;
constexpr int SUMS = SIDE * SIDE + 1;  // a block's counts, to-tag by from-tag, and then its loss
constexpr bool FEW = TAGS <= 64;
constexpr int UNROLL = FEW ? TAGS : 8;
constexpr float LOWEST = -3.402823466e38f;

#define EACH_TAG(i) _Pragma("unroll UNROLL") for (int i = 0; i < TAGS; i++)

struct Chain {
  const float* __restrict__ emissions;
  const float* __restrict__ moves;  // Moves + Allowed, and then its transpose
  float* saved;
  Sequences sequences;

  INLINE const float* turned() const { return moves + SIDE * SIDE; }
};

// Threads past the last tag repeat it, but neither write nor count in a sum.
INLINE bool owner() { return threadIdx.x < TAGS; }
INLINE int tag() { return min(threadIdx.x, TAGS - 1); }

KERNEL join_moves(float* joined, const float* moves, const float* allowed) {
  int i = thread_in_grid();
  if (i < SIDE * SIDE) joined[i] = joined[(SIDE + i % SIDE) * SIDE + i / SIDE] = (moves ? moves[i] : 0) + (allowed ? allowed[i] : 0);
}

// Column is the thread's column of a table, but for the edge's row.
struct Column {
  const float* top;
  float held[FEW ? TAGS : 1];

  INLINE Column(const float* table) : top(table + tag()) {
    if constexpr (FEW) EACH_TAG(i) held[i] = top[i * SIDE];
  }
  INLINE float operator[](int i) const { return FEW ? held[i] : top[i * SIDE]; }
  INLINE float edge() const { return top[EDGE * SIDE]; }
};

template <class Combine>
INLINE float across_warps(float x, Combine combine) {
  if constexpr (WARPS > 1) {
    __shared__ float shares[WARPS];
    if (lane() == 0) shares[warp()] = x;
    __syncthreads();
    x = shares[0];
    UNROLLED(w, WARPS - 1) x = combine(x, shares[w + 1]);
    __syncthreads();
  }
  return x;
}

INLINE float largest(float x) { return across_warps(max_lanes(x), [](float a, float b) { return fmaxf(a, b); }); }
INLINE float total(float x) { return across_warps(sum_lanes(owner() ? x : 0), [](float a, float b) { return a + b; }); }

// Board shows each thread's value to all the others.
struct alignas(16) Board {
  float x[THREADS];

  INLINE void post(float value) {
    __syncthreads();
    x[threadIdx.x] = value;
    __syncthreads();
  }
};

// A NaN on either side stays one, but two of -Inf give zero.
INLINE float share(float score, float top) { return __expf(score - (top < LOWEST ? LOWEST : top)); }

// Span is a sequence's rows.
struct Span {
  int first, end;

  INLINE Span(const Chain& c, int sequence) : first(c.sequences.starts[sequence]), end(c.sequences.starts[sequence + 1]) {}
};

#define EACH_SEQUENCE(span, c) \
  for (int s = blockIdx.x; s < c.sequences.count; s += gridDim.x) if (Span span(c, s); span.first < span.end)

INLINE size_t at(int row) { return size_t(row) * TAGS + tag(); }
INLINE size_t arriving_at(int row) { return size_t(row) * 2 * TAGS + tag(); }
INLINE size_t leaving_at(int row) { return arriving_at(row) + TAGS; }

// Front is the thread's part of a walk forwards. It fetches each emission a step ahead.
struct Front {
  float arriving, leaving, coming;
  float poison = 0;  // NaN once an emission is not finite
  double taken = 0;

  INLINE Front(const Chain& c, const Column& moves, Span span) : arriving(moves.edge()), coming(c.emissions[at(span.first)]) {}

  INLINE void emit(const Chain& c, int row, Span span) {
    float x = coming;
    coming = c.emissions[at(min(row + 1, span.end - 1))];
    float emission = largest(x);
    leaving = x - emission + arriving;
    float rest = largest(leaving);
    leaving -= rest, poison += 0 * x, taken += double(emission) + rest;
  }
};

struct Weight {
  double all;  // the log weight of all paths
  float end;   // the part of it that arrives at the end
};

INLINE Weight forward(const Chain& c, Span span, Board& left) {
  Column moves(c.moves);
  Front f(c, moves, span);
  for (int row = span.first;; row++) {
    f.emit(c, row, span);
    if (owner()) c.saved[arriving_at(row)] = f.arriving, c.saved[leaving_at(row)] = f.leaving;
    if (row + 1 == span.end) break;
    left.post(f.leaving);
    float top = -infinity(), sum = 0;
    EACH_TAG(i) top = fmaxf(top, left.x[i] + moves[i]);
    EACH_TAG(i) sum += share(left.x[i] + moves[i], top);
    f.arriving = top + logf(sum);
  }
  float last = f.leaving + c.moves[tag() * SIDE + EDGE], top = largest(last);
  float end = top + logf(total(share(last, top) + f.poison));
  return {f.taken + end, end};
}

// backward visits each row, the last first, with the probability of the thread's tag and the log
// weight that leaves it. Before that, count gets the probability of its move to each later tag.
template <class Count, class Visit>
INLINE void backward(const Chain& c, Span span, float end, Board& arrived, Board& later, Count count, Visit visit) {
  Column moves(c.turned());
  __syncthreads();  // for the threads that repeat a tag
  float leaving = c.saved[leaving_at(span.end - 1)], p = share(leaving + moves.edge(), end);
  for (int row = span.end - 1;; row--) {
    float arriving = c.saved[arriving_at(row)], before = c.saved[leaving_at(max(row - 1, span.first))];
    p /= total(p);  // or rounding would build up along the sequence
    visit(row, p, leaving);
    if (row == span.first) return;
    later.post(p), arrived.post(arriving);
    leaving = before, p = 0;
    EACH_TAG(j) {
      float pair = later.x[j] * share(leaving + moves[j], arrived.x[j]);
      p += pair, count(j, pair);
    }
  }
}

KERNEL __launch_bounds__(THREADS) chain_loss(Chain c, float* partials, T* __restrict__ d_emissions, const int* __restrict__ gold, const float* scale) {
  __shared__ Board arrived, later;
  c.sequences.clear_spare(d_emissions, TAGS);
  float* sums = partials + size_t(blockIdx.x) * SUMS;
  for (int i = threadIdx.x; i < SUMS; i += THREADS) sums[i] = 0;
  float counts[FEW ? TAGS : 1] = {}, starts = 0, ends = 0, loss = 0, factor = *scale;
  EACH_SEQUENCE(span, c) {
    Weight weight = forward(c, span, later);
    int next = EDGE, own = gold[span.end - 1];
    double score = 0;  // the same in every thread
    auto count = [&](int j, float pair) {
      if (j == next && tag() == own) pair -= 1;
      if constexpr (FEW) counts[j] += pair;
      else if (owner()) sums[j * SIDE + tag()] += pair;
    };
    backward(c, span, weight.end, arrived, later, count, [&](int row, float p, float) {
      float d = p - (tag() == own);
      if (owner()) put(d_emissions + at(row), factor * d);
      if (row == span.end - 1) ends += d;
      if (row == span.first) starts += d;
      score += double(c.emissions[size_t(row) * TAGS + own]) + c.moves[own * SIDE + next];
      next = own, own = gold[max(row - 1, span.first)];
    });
    float surprise = weight.all - score - c.moves[EDGE * SIDE + next];
    loss += surprise < 0 ? 0 : surprise;
  }
  __syncthreads();
  if (!owner()) return;
  if constexpr (FEW) EACH_TAG(j) sums[j * SIDE + tag()] = counts[j];
  sums[EDGE * SIDE + tag()] = ends, sums[tag() * SIDE + EDGE] = starts;
  if (threadIdx.x == 0) sums[SUMS - 1] = loss;
}

KERNEL add_chains(float* loss, float* d_moves, const float* __restrict__ partials, int blocks, const float* scale) {
  int i = thread_in_grid();
  if (i >= SUMS) return;
  float sum = 0;
#pragma unroll 16
  for (int block = 0; block < blocks; block++) sum += partials[size_t(block) * SUMS + i];
  if (i == SUMS - 1) *loss = *scale * sum;
  else if (d_moves) d_moves[i % SIDE * SIDE + i / SIDE] = *scale * sum;
}

// viterbi keeps, for each row and tag, the best tag before it. One thread follows those back.
KERNEL __launch_bounds__(THREADS) viterbi(Chain c, int* path) {
  __shared__ Board left;
  c.sequences.clear_spare(reinterpret_cast<float*>(path), 1);
  int* best_before = reinterpret_cast<int*>(c.saved);
  Column moves(c.moves);
  EACH_SEQUENCE(span, c) {
    Front f(c, moves, span);
    for (int row = span.first;; row++) {
      f.emit(c, row, span);
      if (row + 1 == span.end) break;
      left.post(f.leaving);
      int best = 0;
      f.arriving = -infinity();
      EACH_TAG(i) {
        if (float score = left.x[i] + moves[i]; score > f.arriving) f.arriving = score, best = i;
      }
      if (owner()) best_before[at(row + 1)] = best;
    }
    left.post(f.leaving + c.moves[tag() * SIDE + EDGE]);
    if (threadIdx.x > 0) continue;
    int best = 0;
    for (int i = 1; i < TAGS; i++) best = left.x[i] > left.x[best] ? i : best;
    for (int row = span.end - 1; row > span.first; row--) path[row] = best, best = best_before[size_t(row) * TAGS + best];
    path[span.first] = best;
  }
}

KERNEL __launch_bounds__(THREADS) confidence(Chain c, float* __restrict__ probabilities, const int* __restrict__ path) {
  __shared__ Board arrived, later;
  c.sequences.clear_spare(probabilities, 2);
  auto at_most_one = [](float p) { return p > 1 ? 1 : p; };
  EACH_SEQUENCE(span, c) {
    backward(c, span, forward(c, span, later).end, arrived, later, [](int, float) {}, [&](int row, float p, float leaving) {
      if (threadIdx.x != path[row]) return;
      float* out = probabilities + 2 * size_t(row);
      out[0] = at_most_one(p);
      if (row == span.first) out[1] = out[0];
      if (row + 1 == span.end) return;
      int next = path[row + 1];
      out[3] = p == 0 ? 0 : at_most_one(later.x[next] * share(leaving + c.moves[tag() * SIDE + next], arrived.x[next]) / p);
    });
  }
}
