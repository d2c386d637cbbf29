// Kernels that rearrange and pool rows.
// Macros: T, the compute type; V, the neighbouring columns that a thread owns in one row.
#include "sequence.cuh"

// Place is the thread's row, and its first column. Threads past the matrix get rows past it too.
struct Place {
  int row, col;

  INLINE Place(int cols) : row(thread_in_grid() / (cols / V)), col(thread_in_grid() % (cols / V) * V) {}
  INLINE size_t in(int other_row, int cols) const { return size_t(other_row) * cols + col; }
};

template <class Element>
INLINE void gather(T* out, const Element* from, const int* picks, const int* live, int rows, int cols) {
  Place p(cols);
  if (p.row >= rows) return;
  float x[V] = {};
  if (p.row < live_rows(live, rows)) load(x, from + p.in(picks[p.row], cols));
  store(out + p.in(p.row, cols), x);
}

KERNEL gather_rows(T* out, const T* x, const int* picks, const int* live, int rows, int cols) { gather(out, x, picks, live, rows, cols); }
KERNEL gather_floats(T* out, const float* x, const int* picks, const int* live, int rows, int cols) { gather(out, x, picks, live, rows, cols); }

KERNEL copy_columns(T* out, int out_cols, int to, const T* source, int source_cols, int from, const int* live, int rows, int count) {
  Place p(count);
  if (p.row >= rows) return;
  float x[V];
  load_if(p.row < live_rows(live, rows), x, source + p.in(p.row, source_cols) + from);
  store(out + p.in(p.row, out_cols) + to, x);
}

// Span is the rows of one sequence.
struct Span {
  int first = 0, end = 0;

  INLINE Span(const Sequences& s, int sequence) {
    if (sequence < s.count) first = s.starts[sequence], end = s.starts[sequence + 1];
  }
  INLINE bool holds(int row) const { return row >= first && row < end; }
};

// around returns a row's sequence, or none for a spare row.
INLINE Span around(const Sequences& s, int row) { return Span(s, row < s.live() ? s.from(row + 1) - 1 : s.count); }

KERNEL unfold(T* __restrict__ windows, const T* __restrict__ source, Sequences s, int cols, int size) {
  Place p(cols);
  if (p.row >= s.rows) return;
  Span span = around(s, p.row);
  for (int k = 0; k < size; k++) {
    int row = p.row + k - size / 2;
    float x[V];
    load_if(span.holds(row), x, source + p.in(row, cols));
    store(windows + p.in(p.row, size * cols) + k * cols, x);
  }
}

KERNEL fold(const T* __restrict__ windows, T* __restrict__ sums, Sequences s, int cols, int size) {
  Place p(cols);
  if (p.row >= s.rows) return;
  Span span = around(s, p.row);
  float sum[V] = {};
  for (int k = 0; k < size; k++) {
    int row = p.row - k + size / 2;
    float x[V];
    load_if(span.holds(row), x, windows + p.in(row, size * cols) + k * cols);
    UNROLLED(j, V) sum[j] += x[j];
  }
  store(sums + p.in(p.row, cols), sum);
}

// In both passes of pooling, a thread's row is a sequence.
KERNEL max_pool(T* __restrict__ out, const T* __restrict__ source, Sequences s, const int* live, int rows, int cols) {
  Place p(cols);
  if (p.row >= rows) return;
  Span span(s, p.row < live_rows(live, rows) ? p.row : s.count);
  float top[V] = {};
  for (int row = span.first; row < span.end; row++) {
    float x[V];
    load(x, source + p.in(row, cols));
    UNROLLED(j, V) top[j] = row == span.first || x[j] > top[j] || x[j] != x[j] ? x[j] : top[j];
  }
  store(out + p.in(p.row, cols), top);
}

KERNEL max_pool_backward(T* __restrict__ d_source, const T* __restrict__ d_out, const T* __restrict__ out, const T* __restrict__ source,
                         Sequences s, const int* live, int rows, int cols) {
  s.clear_spare<V>(d_source, cols);
  Place p(cols);
  Span span(s, p.row);
  bool pooled = p.row < live_rows(live, rows);
  float top[V], left[V];
  load_if(pooled, top, out + p.in(p.row, cols)), load_if(pooled, left, d_out + p.in(p.row, cols));
  for (int row = span.first; row < span.end; row++) {
    float x[V], d[V];
    load(x, source + p.in(row, cols));
    UNROLLED(j, V) d[j] = x[j] == top[j] ? left[j] : 0, left[j] -= d[j];
    store(d_source + p.in(row, cols), d);
  }
}
