// What the kernels of kernels/spectral.go share.
#pragma once
#include "common.cuh"

INLINE float shrink(float c, float threshold, bool soft) {
  return fabsf(c) <= threshold ? 0 : soft ? c - copysignf(threshold, c) : c;
}
