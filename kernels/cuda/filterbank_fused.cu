// A filter bank in five launches, whatever the number of bands. Filtering, thresholds and the sum are
// fused with the transforms, so a pair of bands is written twice and read twice, and only in the
// columns where its filter is not zero. Between launches a plane has frequencies across and places
// down. The last plane is the image's, on the way in and on the way out.
// Macros: HEIGHT, WIDTH, and the COLUMNS or ROWS that a block owns.
#include "filterbank.cuh"
#include "fourier.cuh"

using Down = Fourier<HEIGHT, COLUMNS>;
using Across = Fourier<WIDTH, ROWS>;

// Blocks that run together have the same columns of different images, so they share the filters in the cache.
INLINE int work_row() { return blockIdx.x; }
INLINE int own_row() { return blockIdx.z * ROWS + Across::line(); }
INLINE int own_column() { return blockIdx.z * COLUMNS + Down::line(); }

// pixel locates the q-th value that this thread holds of its row.
INLINE int pixel(int q) { return Down::position(own_row()) * WIDTH + Across::position(8 * Across::worker() + q); }

// own_places returns the first of the 8 rows that this thread holds of its column.
INLINE Complex* own_places(Complex* plane) { return plane + 8 * Down::worker() * WIDTH + own_column(); }

INLINE void read_places(Complex (&z)[8], const Complex* places) {
#pragma unroll
  for (int q = 0; q < 8; q++) z[q] = places[q * WIDTH];
}

INLINE void write_places(Complex* places, const Complex (&z)[8]) {
#pragma unroll
  for (int q = 0; q < 8; q++) places[q * WIDTH] = z[q];
}

KERNEL __launch_bounds__(Across::THREADS) rows_in(Bank bank) {
  __shared__ Across::Shared shared;
  if (bank.spare()) return;
  Complex z[8], *row = bank.plane(bank.pairs) + own_row() * WIDTH;
#pragma unroll
  for (int q = 0; q < 8; q++) z[q] = {bank.x[bank.image() * AREA + pixel(q)] * (1.0f / AREA), 0};
  Across{shared}.to_frequency(z, [&](int column, int, Complex value) { row[column] = value; });
}

// The spectrum stays in registers while each filter is applied to it.
KERNEL __launch_bounds__(Down::THREADS) spread_columns(Bank bank) {
  __shared__ Down::Shared shared;
  if (bank.spare()) return;
  Complex z[8], spectrum[Down::SLOTS];
  read_places(z, own_places(bank.plane(bank.pairs)));
  Down{shared}.to_frequency(z, [&](int, int slot, Complex value) { spectrum[slot] = value; });
  for (int pair = 0; pair < bank.pairs; pair++) {
    if (!bank.support[pair].has(blockIdx.z * COLUMNS)) continue;
    Down{shared}.to_space(z, [&](int row, int slot) { return spectrum[slot] * bank.filter(pair, row, own_column()); });
    write_places(own_places(bank.plane(pair)), z);
  }
}

// blockIdx.y is the pair.
template <bool FROM_X, bool TO_OUT>
INLINE void pair_rows(const Bank& bank) {
  __shared__ Across::Shared shared;
  int pair = blockIdx.y;
  bool spare = bank.spare();
  if (spare && TO_OUT) return;
  Support support = bank.support[pair];
  Complex z[8] = {}, *row = bank.plane(pair) + own_row() * WIDTH;
  if (FROM_X && !spare) Across{shared}.to_space(z, [&](int column, int) { return support.has(column) ? row[column] : Complex{}; });
#pragma unroll
  for (int q = 0; q < 8; q++) {
    if constexpr (FROM_X && TO_OUT) {
      z[q] = bank.shrunk(pair, z[q]);
    } else if constexpr (FROM_X) {
      bank.band(pair)[pixel(q)] = z[q].re, bank.band(pair)[AREA + pixel(q)] = z[q].im;
    } else {
      z[q] = {bank.band(pair)[pixel(q)], bank.band(pair)[AREA + pixel(q)]};
    }
  }
  if constexpr (TO_OUT) {
    Across{shared}.to_frequency(z, [&](int column, int, Complex value) {
      if (support.has(column)) row[column] = value;
    });
  }
}

KERNEL __launch_bounds__(Across::THREADS) shrink_rows(Bank bank) { pair_rows<true, true>(bank); }
KERNEL __launch_bounds__(Across::THREADS) store_rows(Bank bank) { pair_rows<true, false>(bank); }
KERNEL __launch_bounds__(Across::THREADS) load_rows(Bank bank) { pair_rows<false, true>(bank); }

// The sum stays in registers, and takes the pairs in order, which makes it repeatable.
KERNEL __launch_bounds__(Down::THREADS) gather_columns(Bank bank) {
  __shared__ Down::Shared shared;
  if (bank.spare()) return;
  Complex z[8], sum[Down::SLOTS] = {};
  for (int pair = 0; pair < bank.pairs; pair++) {
    if (!bank.support[pair].has(blockIdx.z * COLUMNS)) continue;
    read_places(z, own_places(bank.plane(pair)));
    __syncthreads();
    Down{shared}.to_frequency(z, [&](int row, int slot, Complex value) { sum[slot] = sum[slot] + value * conj(bank.filter(pair, row, own_column())); });
  }
  Down{shared}.to_space(z, [&](int, int slot) { return sum[slot]; });
  write_places(own_places(bank.plane(bank.pairs)), z);
}

// Without the second bound, the compiler spills a register to fit one more block.
KERNEL __launch_bounds__(Across::THREADS, 1) rows_out(Bank bank) {
  __shared__ Across::Shared shared;
  Complex z[8] = {}, *row = bank.plane(bank.pairs) + own_row() * WIDTH;
  if (!bank.spare()) Across{shared}.to_space(z, [&](int column, int) { return row[column]; });
#pragma unroll
  for (int q = 0; q < 8; q++) bank.out[bank.image() * AREA + pixel(q)] = z[q].re * (1.0f / AREA);
}
