// The GRU on tensor cores: one launch takes every time step, and blocks never wait for each other.
// Macros: HELD and CACHED, how many of a warp's 16 x 16 squares of weights stay in registers and in
// shared memory. The rest come from the cache at each step.
//
// A block has eight slots, which are the columns of mma.m16n8k16. The rows are cut, at sequences'
// starts, into an even stretch for each slot of the grid, and a slot walks its stretch to the end,
// starting afresh at each sequence. So nothing is sorted or padded. A warp owns 16 units with all
// their gates, and a thread two neighbouring units of two slots, whose float32 state it keeps. Only
// the rounded state passes through shared memory, with one barrier a step.
#include "gru.cuh"

constexpr int SLOTS = 8;
constexpr int STEPS = HIDDEN / 16, SQUARES = 3 * STEPS, THREADS = STEPS * WARP;
constexpr int PAD = 32;  // puts two slots' rows in different banks

INLINE int first_unit() { return 16 * warp() + lane() / 4 * 2; }
INLINE int slot(int which) { return lane() % 4 * 2 + which; }

// arrange writes the squares (blockIdx.x) as the threads will read them; backwards, those of each
// gate's transpose. The terms of a sum are reordered so that a lane's eight in 32 are neighbours.
KERNEL __launch_bounds__(THREADS) arrange(Words<4>* squares, const bf16* __restrict__ weight, int back) {
  int gate = blockIdx.x / STEPS, k = blockIdx.x % STEPS;
  Words<4> square = {};
  UNROLLED(i, 8) {
    int unit = first_unit() + i / 2 % 2, term = k / 2 * 32 + lane() % 4 * 8 + k % 2 * 4 + i / 4 * 2 + i % 2;
    square.word[i / 2] |= unsigned(weight[Gru::in(3, 0, gate, back ? term : unit) * HIDDEN + (back ? unit : term)].bits) << i % 2 * 16;
  }
  squares[(blockIdx.y * SQUARES + blockIdx.x) * THREADS + threadIdx.x] = square;
}

extern __shared__ Words<4> cached[];  // CACHED squares for each warp

// Operand is what the weights multiply: a row of one or three parts for each slot.
template <int PARTS>
struct alignas(16) Operand {
  bf16 x[SLOTS][PARTS * HIDDEN + PAD];

  INLINE void set(int which, int part, const float (&pair)[2]) { store(&x[slot(which)][part * HIDDEN + first_unit()], pair); }
  INLINE Words<4> terms(int gate, int k) const { return *reinterpret_cast<const Words<4>*>(&x[lane() / 4][gate % PARTS * HIDDEN + 16 * k + lane() % 4 * 8]); }
};

struct Weights {
  const Words<4>* all;
  Words<4> held[HELD ? HELD : 1];

  INLINE Weights(const Gru& g) : all(reinterpret_cast<const Words<4>*>(g.weight) + blockIdx.y * SQUARES * THREADS + threadIdx.x) {
    UNROLLED(i, CACHED) cached[i * THREADS + threadIdx.x] = all[(HELD + i) * THREADS];
    UNROLLED(i, HELD) held[i] = all[i * THREADS];
  }

  INLINE Words<4> square(int i) const { return i < HELD ? held[i] : i < HELD + CACHED ? cached[(i - HELD) * THREADS + threadIdx.x] : all[i * THREADS]; }

  // multiply adds to sums[gate][2 unit + which slot].
  template <int PARTS>
  INLINE void multiply(float (&sums)[3][4], const Operand<PARTS>& operand) const {
    UNROLLED(pair, STEPS / 2) UNROLLED(gate, 3) {
      Words<4> b = operand.terms(gate, 2 * pair);
      UNROLLED(k, 2) mma(sums[gate], square(gate * STEPS + 2 * pair + k).word, b.word[2 * k], b.word[2 * k + 1]);
    }
  }
};

// Walker is a slot's progress. Its positions lie between rows.
struct Walker {
  int at, stop, next, edge;  // edge is where the sequence ends, and next its index in the starts

  static INLINE int step(bool back) { return back != blockIdx.y ? -1 : 1; }

  INLINE Walker(const Sequences& s, int which, bool back) {
    int slots = gridDim.x * SLOTS, stretch = (s.live() + slots - 1) / slots, index = slot(which) * gridDim.x + blockIdx.x;
    int low = s.from(min(index * stretch, s.live())), high = s.from(min((index + 1) * stretch, s.live()));
    next = step(back) > 0 ? low : high;
    at = edge = s.starts[next], stop = s.starts[low + high - next];
    find_edge(s, back);
  }

  INLINE bool busy() const { return at != stop; }
  INLINE int row(bool back) const { return at - (step(back) < 0); }

  INLINE void find_edge(const Sequences& s, bool back) {
    while (busy() && edge == at) edge = s.starts[next += step(back)];
  }

  // advance reports whether the sequence goes on.
  INLINE bool advance(const Sequences& s, bool back) {
    if (busy()) at += step(back);
    bool same = at != edge;
    find_edge(s, back);
    return same;
  }
};

// Fetched is the thread's pair of units in some parts of a row. They stay packed until they are
// needed, so that the loads overlap a product.
template <int PARTS>
struct Fetched {
  alignas(4) bf16 x[PARTS][2];

  INLINE void fetch(const bf16* from, const Walker& w, bool back) {
    const unsigned* words = reinterpret_cast<const unsigned*>(from + Gru::in(PARTS, w.row(back), 0, first_unit()));
    UNROLLED(part, PARTS) reinterpret_cast<unsigned&>(x[part]) = w.busy() ? words[part * HIDDEN / 2] : 0;
  }

  INLINE float operator()(int part, int unit) const {
    float pair[2];
    load(pair, x[part]);
    return pair[unit];
  }
};

KERNEL __launch_bounds__(THREADS, 1) gru(Gru g) {
  __shared__ Operand<1> operands[2];
  __shared__ alignas(8) float biases[3][HIDDEN];
  g.clear_spare<8>(false);
  Walker walkers[2] = {{g.sequences, 0, false}, {g.sequences, 1, false}};
  if (!__syncthreads_or(walkers[0].busy() || walkers[1].busy())) return;
  Weights weights(g);
  for (int i = threadIdx.x; i < 3 * HIDDEN; i += THREADS) biases[i / HIDDEN][i % HIDDEN] = g.bias[Gru::in(3, 0, 0, i)];
  float h[2][2] = {};
  for (int turn = 0;; turn ^= 1) {
    Fetched<3> inputs[2];
    UNROLLED(which, 2) inputs[which].fetch(g.inputs, walkers[which], false), operands[turn].set(which, 0, h[which]);
    if (!__syncthreads_or(walkers[0].busy() || walkers[1].busy())) return;
    float sums[3][4];
    UNROLLED(gate, 3) UNROLLED(i, 4) sums[gate][i] = biases[gate][first_unit() + i / 2];
    weights.multiply(sums, operands[turn]);
    UNROLLED(which, 2) {
      auto cell = [&](int unit) {
        float x[3], u[3];
        UNROLLED(gate, 3) x[gate] = inputs[which](gate, unit), u[gate] = sums[gate][2 * unit + which];
        return Cell(x, u, h[which][unit]);
      };
      Cell left = cell(0), right = cell(1);
      int row = walkers[which].row(false);
      if (walkers[which].busy()) {
        store<2>(g.states + Gru::in(1, row, 0, first_unit()), {left.state, right.state});
        if (g.saved) {
          UNROLLED(note, NOTES) store<2>(g.saved + Gru::in(NOTES, row, note, first_unit()), {left.notes[note], right.notes[note]});
          store(g.mine() + size_t(row) * HIDDEN + first_unit(), h[which]);
        }
      }
      bool same = walkers[which].advance(g.sequences, false);
      h[which][0] = same ? left.state : 0, h[which][1] = same ? right.state : 0;
    }
  }
}

KERNEL __launch_bounds__(THREADS, 1) gru_backward(Gru g) {
  __shared__ Operand<3> operands[2];
  g.clear_spare<8>(true);
  Walker walkers[2] = {{g.sequences, 0, true}, {g.sequences, 1, true}};
  if (!__syncthreads_or(walkers[0].busy() || walkers[1].busy())) return;
  Weights weights(g);
  Fetched<1> d_out[2];
  Fetched<NOTES> notes[2];
  auto fetch = [&](int which) { d_out[which].fetch(g.states, walkers[which], true), notes[which].fetch(g.saved, walkers[which], true); };
  fetch(0), fetch(1);
  float sums[3][4] = {};
  bool same[2] = {};
  for (int turn = 0;; turn ^= 1) {
    UNROLLED(which, 2) {
      float d[NOTES][2];
      UNROLLED(unit, 2) {
        int i = 2 * unit + which;
        float dh = d_out[which](0, unit) + (same[which] ? sums[0][i] + sums[1][i] + sums[2][i] : 0);
        UNROLLED(note, NOTES) d[note][unit] = dh * notes[which](note, unit);
        sums[0][i] = d[STATE_SLOPE][unit], sums[1][i] = sums[2][i] = 0;
      }
      int row = walkers[which].row(true);
      UNROLLED(gate, 3) operands[turn].set(which, gate, d[gate]);
      if (walkers[which].busy()) UNROLLED(gate, 3) {
        store(g.inputs + Gru::in(3, row, gate, first_unit()), d[gate == 2 ? INPUT_SLOPE : gate]);
        store(g.mine() + (size_t(row) * 3 + gate) * HIDDEN + first_unit(), d[gate]);
      }
      same[which] = walkers[which].advance(g.sequences, true);
      fetch(which);
    }
    if (!__syncthreads_or(walkers[0].busy() || walkers[1].busy())) return;
    weights.multiply(sums, operands[turn]);
  }
}
