// Pooling of pieces of sequences. All pieces take one launch each way, and every sum goes down the rows.
// Macros: T, the compute type; V, the neighbouring columns that a thread owns; MAXIMUM, or else the mean.
#include "sequence.cuh"

// A thread owns its columns of one piece, and reads only that piece's rows. The trace is the row of each
// maximum or the weight of a row in the mean, which leaves the backward pass no search and no use for x.
KERNEL pool_pieces(T* __restrict__ out, float* __restrict__ trace, const T* __restrict__ source, const int* __restrict__ members,
                   Sequences s, const int* live, int rows, int pieces, int cols) {
  size_t at = thread_in_grid() * V;
  int sequence = at / cols / pieces, piece = at / cols % pieces, col = at % cols;
  if (sequence >= rows) return;
  bool present = sequence < min(live_rows(live, rows), s.count);
  int first = present ? s.starts[sequence] : 0, end = present ? s.starts[sequence + 1] : 0, count = 0;
  float pooled[V] = {}, traced[V] = {};
  for (int row = first; row < end; row++) {
    if (!(members[row] >> piece & 1)) continue;
    float x[V];
    load(x, source + size_t(row) * cols + col);
    UNROLLED(j, V) {
      if (!MAXIMUM) pooled[j] += x[j];
      else if (count == 0 || x[j] > pooled[j] || x[j] != x[j]) pooled[j] = x[j], traced[j] = row;
    }
    count++;
  }
  if (!MAXIMUM) {
    UNROLLED(j, V) traced[j] = 1.0f / max(count, 1), pooled[j] *= traced[j];
  }
  store(out + at, pooled);
  if (trace) store(trace + at, traced);
}

// A thread owns its columns of one row, and adds up its shares of the pieces that the row is in.
KERNEL pool_pieces_backward(T* __restrict__ d_source, const T* __restrict__ d_out, const float* __restrict__ trace,
                            const int* __restrict__ members, Sequences s, const int* live, int rows, int pieces, int cols) {
  size_t at = thread_in_grid() * V;
  int row = at / cols, col = at % cols;
  if (row >= s.rows) return;
  int within = row < s.live() ? members[row] : 0, sequence = within ? s.from(row + 1) - 1 : rows;
  float sum[V] = {};
  for (int piece = 0; piece < pieces && sequence < live_rows(live, rows); piece++) {
    if (!(within >> piece & 1)) continue;
    size_t from = (size_t(sequence) * pieces + piece) * cols + col;
    float d[V], traced[V];
    load(d, d_out + from), load(traced, trace + from);
    UNROLLED(j, V) sum[j] += !MAXIMUM ? d[j] * traced[j] : traced[j] == row ? d[j] : 0;
  }
  store(d_source + at, sum);
}
