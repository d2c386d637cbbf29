// What the kernels over packed sequences share.
#pragma once
#include "mma.cuh"

// Sequences is kernels.Sequences, with the capacity of the tensors that it divides.
struct Sequences {
  const int* __restrict__ starts;
  int count, rows;

  INLINE int live() const { return starts[count]; }

  // from returns the first sequence that starts at or after a row, or count if there is none.
  INLINE int from(int row) const {
    int low = 0, high = count;
    while (low < high) {
      int middle = (low + high) / 2;
      if (starts[middle] < row) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  // clear_spare shares out the spare rows of a matrix among a row of blocks, N elements at a time.
  template <int N = 1, class Element>
  INLINE void clear_spare(Element* matrix, int cols) const {
    if (!matrix) return;
    const float zeros[N] = {};
    for (size_t i = size_t(live()) * cols + N * thread_in_grid(); i < size_t(rows) * cols; i += N * threads_in_grid()) store(matrix + i, zeros);
  }
};

template <class Element>
INLINE float get(const Element* from) {
  float x[1];
  load(x, from);
  return x[0];
}

template <class Element>
INLINE void put(Element* to, float value) {
  const float x[1] = {value};
  store(to, x);
}
