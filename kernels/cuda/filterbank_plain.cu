// The steps of a filter bank between cuFFT's transforms, for sides too long for a block. A thread
// owns one pixel or frequency of one image, and blockIdx.y is the pair. The last plane is the image's.
// Macros: HEIGHT, WIDTH.
#include "filterbank.cuh"

INLINE int work_row() { return 0; }
INLINE bool supported(const Bank& bank, int pair) { return bank.support[pair].has(thread_in_grid() % WIDTH); }
INLINE Complex own_filter(const Bank& bank, int pair) { return bank.filter(pair, thread_in_grid() / WIDTH, thread_in_grid() % WIDTH); }
INLINE Complex& own(const Bank& bank, int plane) { return bank.plane(plane)[thread_in_grid()]; }

KERNEL image_in(Bank bank) { own(bank, bank.pairs) = {bank.x[bank.image() * AREA + thread_in_grid()] * (1.0f / AREA), 0}; }

KERNEL spread(Bank bank) {
  int pair = blockIdx.y;
  own(bank, pair) = supported(bank, pair) ? own(bank, bank.pairs) * own_filter(bank, pair) : Complex{};
}

KERNEL between(Bank bank) {
  int pair = blockIdx.y;
  Complex& z = own(bank, pair);
  if (!bank.bands) {
    z = bank.shrunk(pair, z);
    return;
  }
  float* band = bank.band(pair) + thread_in_grid();
  if (bank.x) {
    band[0] = bank.spare() ? 0 : z.re, band[AREA] = bank.spare() ? 0 : z.im;
  } else {
    z = {band[0], band[AREA]};
  }
}

KERNEL gather(Bank bank) {
  Complex sum = {};
  for (int pair = 0; pair < bank.pairs; pair++) {
    if (supported(bank, pair)) sum = sum + own(bank, pair) * conj(own_filter(bank, pair));
  }
  own(bank, bank.pairs) = sum;
}

KERNEL image_out(Bank bank) { bank.out[bank.image() * AREA + thread_in_grid()] = bank.spare() ? 0 : own(bank, bank.pairs).re * (1.0f / AREA); }
