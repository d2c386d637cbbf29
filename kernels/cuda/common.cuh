// What every kernel shares. NVRTC has no toolkit headers, so bfloat16 is defined here.
#pragma once

#define KERNEL extern "C" __global__ void
#define INLINE __device__ __forceinline__

constexpr int WARP = 32;
constexpr int BLOCK_WARPS = 8;  // in every kernel but attention
constexpr int BLOCK_THREADS = BLOCK_WARPS * WARP;
constexpr unsigned ALL_LANES = 0xffffffff;

INLINE float infinity() { return __int_as_float(0x7f800000); }
INLINE int lane() { return threadIdx.x % WARP; }
INLINE int warp() { return threadIdx.x / WARP; }
INLINE size_t thread_in_grid() { return size_t(blockIdx.x) * blockDim.x + threadIdx.x; }
INLINE size_t threads_in_grid() { return size_t(gridDim.x) * blockDim.x; }
INLINE int live_rows(const int* live, int rows) { return live ? *live : rows; }

struct bf16 {
  unsigned short bits;
};

INLINE unsigned round_pair(float low, float high) {
  unsigned pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

// Words is moved by the widest instructions that its size allows.
template <int N>
struct alignas(N < 4 ? 4 * N : 16) Words {
  unsigned word[N];
};

// load and store move N neighbouring elements, aligned to their joint size or to 16 bytes.
template <int N>
INLINE void load(float (&x)[N], const float* from) {
  Words<N> w = *reinterpret_cast<const Words<N>*>(from);
#pragma unroll
  for (int i = 0; i < N; i++) x[i] = __uint_as_float(w.word[i]);
}

template <int N>
INLINE void store(float* to, const float (&x)[N]) {
  Words<N> w;
#pragma unroll
  for (int i = 0; i < N; i++) w.word[i] = __float_as_uint(x[i]);
  *reinterpret_cast<Words<N>*>(to) = w;
}

template <int N>
INLINE void load(float (&x)[N], const bf16* from) {
  if constexpr (N == 1) {
    x[0] = __uint_as_float(unsigned(from->bits) << 16);
  } else {
    Words<N / 2> w = *reinterpret_cast<const Words<N / 2>*>(from);
#pragma unroll
    for (int i = 0; i < N; i++) x[i] = __uint_as_float(i % 2 ? w.word[i / 2] & 0xffff0000 : w.word[i / 2] << 16);
  }
}

template <int N>
INLINE void store(bf16* to, const float (&x)[N]) {
  if constexpr (N == 1) {
    to->bits = round_pair(x[0], 0);
  } else {
    Words<N / 2> w;
#pragma unroll
    for (int i = 0; i < N / 2; i++) w.word[i] = round_pair(x[2 * i], x[2 * i + 1]);
    *reinterpret_cast<Words<N / 2>*>(to) = w;
  }
}

// fp8 is e4m3. Only cards from Ada on can round to it, and no other is asked to.
struct fp8 {
  unsigned char bits;
};

template <int N>
INLINE void store(fp8* to, const float (&x)[N]) {
#if __CUDA_ARCH__ >= 890
  struct alignas(N < 2 ? 2 : N) {
    unsigned short pair[(N + 1) / 2];
  } rounded;
#pragma unroll
  for (int i = 0; i < N; i += 2) asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(rounded.pair[i / 2]) : "f"(x[(i + 1) % N]), "f"(x[i]));
  if constexpr (N == 1) to->bits = rounded.pair[0];
  else *reinterpret_cast<decltype(rounded)*>(to) = rounded;
#endif
}

// load_if gives zeros unless the condition holds.
template <int N, class Element>
INLINE void load_if(bool condition, float (&x)[N], const Element* from) {
#pragma unroll
  for (int i = 0; i < N; i++) x[i] = 0;
  if (condition) load(x, from);
}

// These combine each group of LANES neighbouring lanes, and give all of them the result.
template <int LANES = WARP, class Number>
INLINE Number sum_lanes(Number x) {
#pragma unroll
  for (int step = LANES / 2; step > 0; step /= 2) x += __shfl_xor_sync(ALL_LANES, x, step);
  return x;
}

template <int LANES = WARP>
INLINE float max_lanes(float x) {
#pragma unroll
  for (int step = LANES / 2; step > 0; step /= 2) x = fmaxf(x, __shfl_xor_sync(ALL_LANES, x, step));
  return x;
}

// sum_warps adds up, in a fixed order, the N columns that a lane holds in each warp of the block,
// and writes the first count of the block's WARP * N sums. Every thread must call it.
template <int N>
INLINE void sum_warps(float* sums, int count, const float (&x)[N]) {
  __shared__ alignas(16) float shares[BLOCK_WARPS][WARP * N];
  store(&shares[warp()][lane() * N], x);
  __syncthreads();
  if (threadIdx.x < min(count, WARP * N)) {
    float sum = 0;
#pragma unroll
    for (int w = 0; w < BLOCK_WARPS; w++) sum += shares[w][threadIdx.x];
    sums[threadIdx.x] = sum;
  }
  __syncthreads();
}

// The random numbers of kernels/random.go.
constexpr unsigned DRAW_STRIDE = 0x9e3779b9;

INLINE unsigned mix(unsigned x) {
  x = (x ^ x >> 16) * 0x7feb352d;
  x = (x ^ x >> 15) * 0x846ca68b;
  return x ^ x >> 16;
}

struct Dropout {
  const unsigned *key, *first_row;
  unsigned site, threshold;
  float scale;

  INLINE bool active() const { return threshold != 0; }
  INLINE unsigned row_key(unsigned row) const {
    return active() ? mix(mix(mix(key[0] + site * DRAW_STRIDE) ^ key[1]) + (first_row ? *first_row : 0) + row) : 0;
  }
  INLINE float factor(unsigned row_key, unsigned col) const { return mix(row_key + col * DRAW_STRIDE) >> 1 < threshold ? 0 : scale; }

  template <int N>
  INLINE void apply(float (&x)[N], unsigned row_key, int first_col) const {
    if (!active()) return;
#pragma unroll
    for (int i = 0; i < N; i++) x[i] *= factor(row_key, first_col + i);
  }
};
