// The arguments of kernels.FilterBank, for the images from first on. Macros: HEIGHT, WIDTH.
#pragma once
#include "spectral.cuh"

constexpr int STRIP = 16;
constexpr size_t AREA = size_t(HEIGHT) * WIDTH;

struct Support {
  int from, to;

  INLINE bool has(int column) const {
    int folded = min(column, WIDTH - 1 - column) / STRIP;
    return from <= folded && folded < to;
  }
};

// blockIdx.z is an image's row of work.
struct Bank {
  float *out, *x, *bands;
  const float *sigma, *gains, *filters;
  const Support* support;
  Complex* work;
  const int* live;
  int images, pairs, first, soft;

  INLINE size_t image() const { return first + blockIdx.z; }
  INLINE bool spare() const { return image() >= live_rows(live, images); }
  INLINE Complex* plane(int index) const { return work + (size_t(blockIdx.z) * (pairs + 1) + index) * AREA; }
  INLINE float* band(int pair) const { return bands + (image() * pairs + pair) * 2 * AREA; }

  INLINE Complex filter(int pair, int row, int column) const {
    const float* at = filters + pair * 2 * AREA + column / STRIP * HEIGHT * 2 * STRIP + column % STRIP + row * 2 * STRIP;
    return {__ldg(at), __ldg(at + STRIP)};
  }

  INLINE Complex shrunk(int pair, Complex z) const {
    float level = __ldg(sigma + image());
    return {shrink(z.re, level * __ldg(gains + 2 * pair), soft), shrink(z.im, level * __ldg(gains + 2 * pair + 1), soft)};
  }
};
