// What the kernels of kernels/spectral.go share.
#pragma once
#include "common.cuh"

INLINE float shrink(float c, float threshold, bool soft) {
  return fabsf(c) <= threshold ? 0 : c - copysignf(soft ? threshold : 0, c);
}

struct alignas(8) Complex {
  float re, im;
};

INLINE Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
INLINE Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
INLINE Complex operator*(Complex a, float b) { return {a.re * b, a.im * b}; }
INLINE Complex operator*(Complex a, Complex b) { return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}; }
INLINE Complex conj(Complex a) { return {a.re, -a.im}; }
