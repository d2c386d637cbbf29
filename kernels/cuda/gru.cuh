// What both forms of the GRU share.
// Macros: T, the compute type; HIDDEN, the width of the state. A block has one direction (blockIdx.y).
#pragma once
#include "sequence.cuh"

// The notes are the slopes of the new state along u0, u1, u2, x2 and the old state, so that the
// backward pass only multiplies. Rounding a slope costs less accuracy than rounding a gate near one.
enum Note { RESET_SLOPE, UPDATE_SLOPE, RECURRENT_SLOPE, INPUT_SLOPE, STATE_SLOPE, NOTES };

// Gru has the arguments of either pass. Backwards, states and inputs are the gradients of Out and Inputs.
struct Gru {
  T *states, *inputs, *saved;
  T* own[2];  // Previous or DRecurrent
  const T* weight;
  const float* bias;
  Sequences sequences;

  // in returns the index of a unit in the block's half of a row that has some parts for each direction.
  static INLINE size_t in(int parts, int row, int part, int unit) { return ((size_t(row) * 2 + blockIdx.y) * parts + part) * HIDDEN + unit; }
  INLINE T* mine() const { return blockIdx.y == 0 ? own[0] : own[1]; }

  template <int N>
  INLINE void clear_spare(bool back) const {
    if (blockIdx.y == 0) sequences.clear_spare<N>(back ? inputs : states, (back ? 6 : 2) * HIDDEN);
    sequences.clear_spare<N>(mine(), (back ? 3 : 1) * HIDDEN);
  }
};

INLINE float logistic(float x) { return __fdividef(1, 1 + __expf(-x)); }

// Cell is one step of one unit.
struct Cell {
  float state, notes[NOTES];

  INLINE Cell(const float (&x)[3], const float (&u)[3], float before) {
    float r = logistic(x[0] + u[0]), z = logistic(x[1] + u[1]), n = 2 * logistic(2 * (x[2] + r * u[2])) - 1;
    state = n + z * (before - n);
    notes[INPUT_SLOPE] = (1 - z) * (1 - n * n);
    notes[RECURRENT_SLOPE] = notes[INPUT_SLOPE] * r;
    notes[RESET_SLOPE] = notes[RECURRENT_SLOPE] * u[2] * (1 - r);
    notes[UPDATE_SLOPE] = (before - n) * z * (1 - z);
    notes[STATE_SLOPE] = z;
  }
};
