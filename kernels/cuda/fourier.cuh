// Fourier transforms within a block, for lengths that are 16 times powers of 2 and 3.
// Frequencies are in their natural order. Positions are in digit-reversed order and stay so, since a
// threshold does not care where a coefficient lies; every pass therefore works in place.
#pragma once
#include "spectral.cuh"

// turn returns exp(-2 pi i k / n), at compile time.
constexpr Complex turn(int k, int n) {
  double angle = -6.283185307179586 * (2 * k > n ? k - n : k) / n, term = 1, sums[2] = {};
  for (int i = 0; i < 30; i++) {
    sums[i % 2] += i % 4 < 2 ? term : -term;
    term *= angle / (i + 1);
  }
  return {float(sums[0]), float(sums[1])};
}

template <int N>
struct Turns {
  Complex of[N];
  constexpr Turns() : of{} {
    for (int k = 0; k < N; k++) of[k] = turn(k, N);
  }
};

template <int N>
__device__ const Turns<N> turns{};

template <bool INVERSE>
INLINE Complex rotate(Complex x, Complex by) { return x * (INVERSE ? conj(by) : by); }

template <bool INVERSE>
INLINE Complex quarter(Complex x) { return INVERSE ? Complex{-x.im, x.re} : Complex{x.im, -x.re}; }

// dft transforms 2, 3, 4, 8 or 9 values in registers.
template <bool INVERSE, int R>
INLINE void dft(Complex (&x)[R]) {
  if constexpr (R == 2) {
    Complex first = x[0];
    x[0] = first + x[1], x[1] = first - x[1];
  } else if constexpr (R == 3) {
    Complex sum = x[1] + x[2], middle = x[0] - sum * 0.5f, side = quarter<INVERSE>(x[1] - x[2]) * 0.8660254037844386f;
    x[0] = x[0] + sum, x[1] = middle + side, x[2] = middle - side;
  } else {
    constexpr int A = R % 2 ? 3 : 2, B = R / A;
    constexpr Turns<R> factors;
    Complex parts[A][B];
#pragma unroll
    for (int b = 0; b < B; b++) {
      Complex column[A];
#pragma unroll
      for (int a = 0; a < A; a++) column[a] = x[a * B + b];
      dft<INVERSE>(column);
#pragma unroll
      for (int a = 0; a < A; a++)
        parts[a][b] = a * b == 0 ? column[a] : 4 * a * b == R ? quarter<INVERSE>(column[a]) : rotate<INVERSE>(column[a], factors.of[a * b]);
    }
#pragma unroll
    for (int a = 0; a < A; a++) {
      dft<INVERSE>(parts[a]);
#pragma unroll
      for (int b = 0; b < B; b++) x[b * A + a] = parts[a][b];
    }
  }
}

// Fourier transforms LINES lines of N values. Neighbouring threads take neighbouring lines. In
// space, a thread holds 8 consecutive places of its line in registers; in frequency, it handles up to
// SLOTS values, always the same ones. Passes in between exchange values through shared memory.
template <int N, int LINES>
struct Fourier {
  static constexpr int WORKERS = N / 8, THREADS = WORKERS * LINES, SLOTS = 9;
  using Shared = Complex[N + N / 8][LINES];  // the padding keeps the last pass free of bank conflicts
  Shared& shared;

  static INLINE int line() { return threadIdx.x % LINES; }
  static INLINE int worker() { return threadIdx.x / LINES; }

  static constexpr int radix(int size) {
    int rest = size / 8;
    return rest % 9 == 0 ? 9 : rest % 3 == 0 ? 3 : rest % 8 == 0 ? 8 : rest % 4 == 0 ? 4 : 2;
  }

  // position returns the coordinate that a place stands for.
  template <int SIZE = N>
  static INLINE int position(unsigned place) {
    if constexpr (SIZE == 8) {
      return place;
    } else {
      constexpr unsigned R = radix(SIZE), SPAN = SIZE / R;
      return place / SPAN + R * position<SPAN>(place % SPAN);
    }
  }

  // to_space is the unscaled inverse transform of load(frequency, slot).
  template <class Load>
  INLINE void to_space(Complex (&x)[8], Load load) {
    __syncthreads();
    split<N>(load);
#pragma unroll
    for (int q = 0; q < 8; q++) x[q] = shared[9 * worker() + q][line()];
    dft<true>(x);
  }

  // to_frequency hands the forward transform of x to store(frequency, slot, value). It may follow
  // to_space at once, but anything else only after a barrier.
  template <class Store>
  INLINE void to_frequency(Complex (&x)[8], Store store) {
    dft<false>(x);
#pragma unroll
    for (int q = 0; q < 8; q++) shared[9 * worker() + q][line()] = x[q];
    merge<N>(store);
  }

 private:
  template <int SIZE, class Body>
  static INLINE void butterflies(Body body) {
    constexpr unsigned R = radix(SIZE), SPAN = SIZE / R;
#pragma unroll
    for (int round = 0; round * R < 8; round++) {
      unsigned b = round * WORKERS + worker();
      if (8 % R == 0 || b < N / R) body(b / SPAN * SIZE + b % SPAN, b % SPAN * (N / SIZE), round * R);
    }
  }

  // Spans are multiples of 8, so the padding adds a constant to each.
  INLINE Complex& at(unsigned first, int offset) { return shared[first + first / 8 + offset + offset / 8][line()]; }

  template <int SIZE, class Load>
  INLINE void split(Load load) {
    constexpr int R = radix(SIZE), SPAN = SIZE / R;
    butterflies<SIZE>([&](int first, int angle, int slot) {
      Complex x[R];
#pragma unroll
      for (int q = 0; q < R; q++) x[q] = SIZE == N ? load(first + q * SPAN, slot + q) : at(first, q * SPAN);
      dft<true>(x);
#pragma unroll
      for (int q = 0; q < R; q++) at(first, q * SPAN) = q ? rotate<true>(x[q], turns<N>.of[angle * q]) : x[q];
    });
    __syncthreads();
    if constexpr (SPAN > 8) split<SPAN>(load);
  }

  template <int SIZE, class Store>
  INLINE void merge(Store store) {
    constexpr int R = radix(SIZE), SPAN = SIZE / R;
    if constexpr (SPAN > 8) merge<SPAN>(store);
    __syncthreads();
    butterflies<SIZE>([&](int first, int angle, int slot) {
      Complex x[R];
#pragma unroll
      for (int q = 0; q < R; q++) x[q] = q ? rotate<false>(at(first, q * SPAN), turns<N>.of[angle * q]) : at(first, 0);
      dft<false>(x);
#pragma unroll
      for (int q = 0; q < R; q++) {
        if constexpr (SIZE == N) {
          store(first + q * SPAN, slot + q, x[q]);
        } else {
          at(first, q * SPAN) = x[q];
        }
      }
    });
  }
};
