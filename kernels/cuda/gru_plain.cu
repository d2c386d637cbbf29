// The GRU in float32 arithmetic, for any width. A block walks one sequence (blockIdx.x) and reads
// the weights through the cache at each step.
#include "gru.cuh"

#define EACH_UNIT(unit) for (int unit = threadIdx.x; unit < HIDDEN; unit += blockDim.x)

// Walk gives the rows of the block's sequence in the order of a pass.
struct Walk {
  int first, length;
  bool down;

  INLINE Walk(const Sequences& s, bool back) : first(s.starts[blockIdx.x]), length(s.starts[blockIdx.x + 1] - first), down(back != blockIdx.y) {}
  INLINE int row(int t) const { return first + (down ? length - 1 - t : t); }
};

// A warp takes a unit's three rows of weights at a time.
KERNEL __launch_bounds__(BLOCK_THREADS) gru(Gru g) {
  __shared__ float h[HIDDEN], sums[3][HIDDEN];
  g.clear_spare<1>(false);
  Walk walk(g.sequences, false);
  EACH_UNIT(unit) h[unit] = 0;
  for (int t = 0; t < walk.length; t++) {
    __syncthreads();
    for (int unit = warp(); unit < HIDDEN; unit += BLOCK_WARPS) {
      float sum[3] = {};
#pragma unroll 8
      for (int k = lane(); k < HIDDEN; k += WARP) UNROLLED(gate, 3) sum[gate] += h[k] * get(g.weight + Gru::in(3, 0, gate, unit) * HIDDEN + k);
      UNROLLED(gate, 3) sum[gate] = sum_lanes(sum[gate]);
      if (lane() == 0) UNROLLED(gate, 3) sums[gate][unit] = sum[gate];
    }
    __syncthreads();
    int row = walk.row(t);
    EACH_UNIT(unit) {
      float x[3], u[3];
      UNROLLED(gate, 3) x[gate] = get(g.inputs + Gru::in(3, row, gate, unit)), u[gate] = sums[gate][unit] + g.bias[Gru::in(3, 0, gate, unit)];
      Cell cell(x, u, h[unit]);
      if (g.saved) {
        UNROLLED(note, NOTES) put(g.saved + Gru::in(NOTES, row, note, unit), cell.notes[note]);
        put(g.mine() + size_t(row) * HIDDEN + unit, h[unit]);
      }
      put(g.states + Gru::in(1, row, 0, unit), h[unit] = cell.state);
    }
  }
}

// A thread takes a unit's column of weights at a time.
KERNEL __launch_bounds__(BLOCK_THREADS) gru_backward(Gru g) {
  __shared__ float carried[HIDDEN], du[3 * HIDDEN];
  g.clear_spare<1>(true);
  Walk walk(g.sequences, true);
  EACH_UNIT(unit) carried[unit] = 0;
  for (int t = 0; t < walk.length; t++) {
    int row = walk.row(t);
    EACH_UNIT(unit) {
      float dh = carried[unit] + get(g.states + Gru::in(1, row, 0, unit)), d[NOTES];
      UNROLLED(note, NOTES) d[note] = dh * get(g.saved + Gru::in(NOTES, row, note, unit));
      UNROLLED(gate, 3) {
        put(g.inputs + Gru::in(3, row, gate, unit), d[gate == 2 ? INPUT_SLOPE : gate]);
        put(g.mine() + (size_t(row) * 3 + gate) * HIDDEN + unit, du[gate * HIDDEN + unit] = d[gate]);
      }
      carried[unit] = d[STATE_SLOPE];
    }
    __syncthreads();
    EACH_UNIT(unit) {
      float sum = 0;
#pragma unroll 16
      for (int k = 0; k < 3 * HIDDEN; k++) sum += du[k] * get(g.weight + Gru::in(3, 0, 0, k) * HIDDEN + unit);
      carried[unit] += sum;
    }
    __syncthreads();
  }
}
