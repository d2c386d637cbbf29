// The arguments of kernels.FilterBank, for the images from first on. Macros: HEIGHT, WIDTH.
#pragma once
#include "spectral.cuh"

constexpr int STRIP = 16;
constexpr size_t AREA = size_t(HEIGHT) * WIDTH;

struct Support {
  int from, to;

  INLINE bool has(int column) const {
    int folded = min(column, WIDTH - 1 - column);
    return from * STRIP <= folded && folded < to * STRIP;
  }
};

// work_row is the row of work that holds this block's image.
INLINE int work_row();

struct Bank {
  float *out, *x, *bands;
  const float *sigma, *gains, *filters;
  const Support* support;
  Complex* work;
  const int* live;
  int images, pairs, first, soft;

  INLINE size_t image() const { return first + work_row(); }
  INLINE bool spare() const { return image() >= live_rows(live, images); }
  INLINE Complex* plane(int index) const { return work + (size_t(work_row()) * (pairs + 1) + index) * AREA; }
  INLINE float* band(int pair) const { return bands + (image() * pairs + pair) * 2 * AREA; }

  INLINE Complex filter(int pair, int row, unsigned column) const {
    const float* at = filters + pair * 2 * AREA + column / STRIP * HEIGHT * 2 * STRIP + column % STRIP + row * 2 * STRIP;
    return {__ldg(at), __ldg(at + STRIP)};
  }

  INLINE Complex shrunk(int pair, Complex z) const {
    float level = __ldg(sigma + image());
    return {shrink(z.re, level * __ldg(gains + 2 * pair), soft), shrink(z.im, level * __ldg(gains + 2 * pair + 1), soft)};
  }
};
