// Householder's reduction to tridiagonal form, one launch a row. cuSOLVER cannot be captured, takes
// long to load, and finds all eigenvectors where few are wanted.
//
// A launch applies the last step's update, A -= u w' + w u', and forms the next p = A v in the same
// sweep; a warp owns whole rows. Every block works w and v out for itself from vectors that are in
// the cache, so the end of a launch is the only barrier between blocks.
#include "reduction.cuh"

// A block owns a row.
KERNEL start_reduction(double* work, const double* __restrict__ products, const double* __restrict__ offsets, const double* __restrict__ factors, int n) {
  int i = blockIdx.x;
  for (int j = threadIdx.x; j < n; j += BLOCK_THREADS)
    work[size_t(i) * n + j] = (products[size_t(max(i, j)) * n + min(i, j)] - offsets[i] * offsets[j]) * (factors[i] * factors[j]);
}

constexpr int AHEAD = 8;  // loads of a row that a lane has in flight

KERNEL __launch_bounds__(BLOCK_THREADS) reduce(double* tridiagonal, double* work, const int* from, int step, int n) {
  int m = *from - step;
  if (m < 0 || blockIdx.x > 0 && blockIdx.x * BLOCK_WARPS >= m) return;
  auto row = [&](int i) { return work + size_t(i) * n; };
  const double *u = row(m + 2), *p = row(n + 2 + m % 2), *own = row(m);

  double along = 0;
#pragma unroll 4
  for (int j = threadIdx.x; j <= m; j += BLOCK_THREADS) along += p[j] * u[j];
  along = sum_block(along, 0) / 2;
  auto w = [&](int j) { return p[j] - along * u[j]; };
  double um = u[m], wm = w(m);
  auto x = [&](int j) { return own[j] - um * w(j) - wm * u[j]; };

  double square = 0;
#pragma unroll 4
  for (int j = threadIdx.x; j < m; j += BLOCK_THREADS) square += x(j) * x(j);
  double length = sqrt(sum_block(square, 1)), beside = 0, scale = 0;
  if (length >= 1e-100) {
    beside = -copysign(length, x(m - 1));
    scale = 1 / sqrt(length * fabs(x(m - 1) - beside));
  }
  auto v = [&](int j) { return (x(j) - (j == m - 1 ? beside : 0)) * scale; };
  if (thread_in_grid() == 0) tridiagonal[m] = x(m), tridiagonal[n + m] = beside;

  for (int i = blockIdx.x * BLOCK_WARPS + warp(); i < m; i += gridDim.x * BLOCK_WARPS) {
    double *a = row(i), ui = u[i], wi = w(i), product = 0;
    for (int first = lane(); first < m; first += AHEAD * WARP) {
      double updated[AHEAD];
      UNROLLED(k, AHEAD) {
        int j = min(first + k * WARP, m - 1);  // no branch, so that the loads go out together
        updated[k] = a[j] - ui * w(j) - wi * u[j];
        product += first + k * WARP < m ? updated[k] * v(j) : 0;
      }
      UNROLLED(k, AHEAD) if (first + k * WARP < m) a[first + k * WARP] = updated[k];
    }
    product = sum_lanes(product);
    if (lane() == 0) row(m + 1)[i] = v(i), row(n + 2 + (m + 1) % 2)[i] = product;
  }
}
