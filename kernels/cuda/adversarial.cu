// A GAN's step in four launches. Macros: FEATURES, CLASSES, COMPONENTS, LATENT and HIDDEN.
//
// A batch is too small to fill the card with one layer, and a launch for each layer would cost more
// than its arithmetic. So a block takes two examples through whole networks, forward and back, with
// their activations in shared memory, while the weights stream past from the second-level cache. It
// leaves each layer's inputs and deltas, from which descend makes the gradient and applies Adam in one
// pass. descend also keeps each matrix's transpose, so that going back is the same loop as going forward.
#include "mma.cuh"

constexpr int THREADS = 512;
constexpr float LEAK = 0.2f, LEAST_DEVIATION = 1e-3f;

// These mirror kernels/adversarial.go.
enum { MEANS, DEVIATIONS, EXPAND, MIX, EMIT, READ, WEIGH, VERDICT, LAYERS };
enum { SITE_CHOICES, SITE_DITHER, SITE_NOISE };
enum { CHOICE_CLASS, CHOICE_ROW, CHOICE_COMPONENT };

struct Layer {
  int start, rows, cols, passed, inputs, stride, deltas, turned;
};

struct Layout {
  Layer layers[LAYERS];
  int fakes, losses, generator, critic, work;
};

struct Step {
  float critic_rate, generator_rate, correction, averaging, penalty;
};

struct Settings {
  float beta1, beta2, epsilon, pull, prior_gain;
};

// Pair is one value for each of a block's two examples.
struct alignas(8) Pair {
  float a, b;
};

INLINE Pair operator+(Pair x, Pair y) { return {x.a + y.a, x.b + y.b}; }
INLINE Pair operator*(Pair x, Pair y) { return {x.a * y.a, x.b * y.b}; }
INLINE Pair both(float x) { return {x, x}; }
INLINE Pair slope(Pair x) { return {x.a > 0 ? 1 : LEAK, x.b > 0 ? 1 : LEAK}; }
INLINE Pair sum_pairs(Pair x) { return {sum_lanes(x.a), sum_lanes(x.b)}; }
INLINE Pair logistic(Pair x) { return {1 / (1 + expf(-x.a)), 1 / (1 + expf(-x.b))}; }
INLINE float softplus(float x) { return fmaxf(x, 0) + log1pf(expf(-fabsf(x))); }
INLINE Pair softplus(Pair x) { return {softplus(x.a), softplus(x.b)}; }

// Rows are the two examples' rows of a matrix.
struct Rows {
  float* first;
  int gap;

  INLINE void put(int col, Pair x) const { first[col] = x.a, first[gap + col] = x.b; }
  INLINE Pair get(int col) const { return {first[col], first[gap + col]}; }
};

// Place finds a block's rows in the work tensor.
struct Place {
  float* work;
  int row, apart;

  INLINE Rows at(int start, int width) const { return {work + start + row * width, apart * width}; }
  INLINE Rows inputs(const Layer& l) const { return at(l.inputs, l.stride); }
  INLINE Rows deltas(const Layer& l) const { return at(l.deltas, l.cols); }
};

struct alignas(16) Shared {
  Pair partial[4 * THREADS];
  Pair x[FEATURES + CLASSES + 1], z[LATENT + CLASSES + 1];
  Pair first[HIDDEN + 1], second[HIDDEN + 1], d_first[HIDDEN], d_second[HIDDEN];
};

extern __shared__ Shared shared[];

#define EACH(i, count) for (int i = threadIdx.x; i < count; i += THREADS)

// apply calls finish(j, the sum over k of in[k] w[k][j]) for each column. A thread owns four columns
// and every SLICES-th term, and the slices are added in order. It ends with a barrier.
template <int DEPTH, int COLS, class Finish>
INLINE void apply(const Pair* in, const float* __restrict__ w, Finish finish) {
  constexpr int GROUPS = COLS / 4 < THREADS ? COLS / 4 : THREADS, WIDTH = 4 * GROUPS;
  constexpr int SLICES = THREADS / GROUPS < 32 ? THREADS / GROUPS : 32, TERMS = (DEPTH + SLICES - 1) / SLICES;
  constexpr int ROUNDS = (TERMS + 16) / 17, AT_ONCE = (TERMS + ROUNDS - 1) / ROUNDS;  // loads in flight
  const int slice = threadIdx.x / GROUPS, col = threadIdx.x % GROUPS * 4;
  for (int base = 0; base < COLS; base += WIDTH) {
    if (slice < SLICES && base + col < COLS) {
      Pair sums[4] = {};
#pragma unroll 2
      for (int round = 0; round < ROUNDS; round++) {
        float weights[AT_ONCE][4];
        const int from = slice + round * AT_ONCE * SLICES;
        UNROLLED(i, AT_ONCE) load_if(from + i * SLICES < DEPTH, weights[i], w + (from + i * SLICES) * COLS + base + col);
        UNROLLED(i, AT_ONCE) {
          Pair x = in[min(from + i * SLICES, DEPTH - 1)];
          UNROLLED(j, 4) sums[j] = sums[j] + x * both(weights[i][j]);
        }
      }
      store(&shared->partial[slice * WIDTH + col].a, reinterpret_cast<float(&)[8]>(sums));
    }
    __syncthreads();
    EACH(j, min(WIDTH, COLS - base)) {
      Pair sum = {};
      UNROLLED(s, SLICES) sum = sum + shared->partial[s * WIDTH + j];
      finish(base + j, sum);
    }
    __syncthreads();
  }
}

// Example draws the random numbers of kernels/adversarial.go.
struct Example {
  unsigned seed, step, row;
  int label;

  INLINE unsigned draw(unsigned site, unsigned col) const {
    return mix(mix(mix(mix(seed + site * DRAW_STRIDE) ^ step) + row) + col * DRAW_STRIDE) >> 1;
  }
  INLINE float dither(unsigned site, unsigned col) const { return float(draw(site, col) >> 7) / (1 << 23) - 1; }
  INLINE float noise(unsigned col) const {
    float radius = sqrtf(-2 * logf(float((draw(SITE_NOISE, col & ~1) >> 7) + 1) / (1 << 24))), turn = dither(SITE_NOISE, col | 1);
    return radius * (col % 2 ? sinpif(turn) : cospif(turn));
  }
  INLINE int component() const { return label * COMPONENTS + draw(SITE_CHOICES, CHOICE_COMPONENT) % COMPONENTS; }
};

INLINE Example draw_example(const unsigned* key, int step, int row, const int* lottery, int tickets) {
  Example e = {key[0], key[1] + step, unsigned(row)};
  e.label = lottery[e.draw(SITE_CHOICES, CHOICE_CLASS) % tickets];
  return e;
}

// condition writes what follows the leading values of each layer's input: the class, and the bias's one.
INLINE void condition(Example a, Example b) {
  EACH(c, CLASSES + 1) {
    shared->x[FEATURES + c] = shared->z[LATENT + c] = {float(c == a.label || c == CLASSES), float(c == b.label || c == CLASSES)};
  }
  if (threadIdx.x == 0) shared->first[HIDDEN] = shared->second[HIDDEN] = both(1);
}

template <int DEPTH>
INLINE void hidden_layers(const Pair* in, const float* lower, const float* upper) {
  apply<DEPTH, HIDDEN>(in, lower, [](int j, Pair y) { shared->first[j] = y * slope(y); });
  apply<HIDDEN + 1, HIDDEN>(shared->first, upper, [](int j, Pair y) { shared->second[j] = y * slope(y); });
}

// run_generator leaves its result in x.
INLINE void run_generator(const Layout& layout, const float* __restrict__ weights, Example a, Example b) {
  const Layer* l = layout.layers;
  EACH(i, 2 * LATENT) {
    const Example e = i % 2 ? b : a;
    const int at = e.component() * LATENT + i / 2;
    (&shared->z[0].a)[i] = weights[l[MEANS].start + at] + weights[l[DEVIATIONS].start + at] * e.noise(i / 2);
  }
  __syncthreads();
  hidden_layers<LATENT + CLASSES + 1>(shared->z, weights + l[EXPAND].start, weights + l[MIX].start);
  apply<HIDDEN + 1, FEATURES>(shared->second, weights + l[EMIT].start, [](int j, Pair y) { shared->x[j] = y; });
}

// run_critic returns the score of x, and leaves its slopes along the sums of both hidden layers.
INLINE Pair run_critic(const Layout& layout, const float* __restrict__ weights, const float* work) {
  const Layer* l = layout.layers;
  const float* verdict = weights + l[VERDICT].start;
  hidden_layers<FEATURES + CLASSES + 1>(shared->x, weights + l[READ].start, weights + l[WEIGH].start);
  Pair score = {};  // every warp finds it, which spares a barrier
#pragma unroll
  for (int j = lane(); j < HIDDEN; j += WARP) score = score + shared->second[j] * both(verdict[j]);
  EACH(j, HIDDEN) shared->d_second[j] = slope(shared->second[j]) * both(verdict[j]);
  __syncthreads();
  apply<HIDDEN, HIDDEN>(shared->d_second, work + l[WEIGH].turned, [](int j, Pair y) { shared->d_first[j] = y * slope(shared->first[j]); });
  return sum_pairs(score);
}

INLINE void put_all(Rows to, const Pair* from, int count, Pair factor = both(1)) { EACH(j, count) to.put(j, from[j] * factor); }

KERNEL __launch_bounds__(THREADS, 1) generate(float* out, const float* weights, const int* classes, const unsigned* key, Layout layout) {
  const unsigned row = 2 * blockIdx.x;
  const Example a = {key[0], key[1], row, classes[row]}, b = {key[0], key[1], row + 1, classes[row + 1]};
  condition(a, b);
  run_generator(layout, weights, a, b);
  put_all({out + size_t(row) * FEATURES, FEATURES}, shared->x, FEATURES);
}

// The blocks with y = 0 take real examples, and the others generated ones. The critic's deltas are the
// slopes of its score, and the slope of the loss goes into the inputs. The penalty's gradient has those
// same deltas, with the tangents of a second forward pass as its inputs, so one product serves both.
KERNEL __launch_bounds__(THREADS, 1)
    critic_pass(float* work, const float* generator, const float* critic, const float* rows, const float* spreads, const int* starts,
                const int* lottery, int tickets, const unsigned* key, const Step* schedule, int step, Layout layout) {
  const Layer* l = layout.layers;
  const int row = 2 * blockIdx.x, batch = 2 * gridDim.x;
  const bool fake = blockIdx.y;
  const float penalty = fake ? 0 : schedule[step].penalty;
  const Example a = draw_example(key, step, row, lottery, tickets), b = draw_example(key, step, row + 1, lottery, tickets);
  condition(a, b);
  if (fake) {
    const Place own = {work, row, 1};
    run_generator(layout, generator, a, b);
    EACH(k, CLASSES * COMPONENTS) {
      Pair chosen = {float(k == a.component()), float(k == b.component())};
      own.inputs(l[MEANS]).put(k, chosen), own.inputs(l[DEVIATIONS]).put(k, chosen);
    }
    put_all(own.inputs(l[EXPAND]), shared->z, LATENT + CLASSES + 1);
    put_all(own.inputs(l[MIX]), shared->first, HIDDEN + 1);
    put_all(own.inputs(l[EMIT]), shared->second, HIDDEN + 1);
    put_all(own.at(layout.fakes, FEATURES), shared->x, FEATURES);
  } else {
    EACH(i, 2 * FEATURES) {
      const Example e = i % 2 ? b : a;
      const int first = starts[e.label], count = starts[e.label + 1] - first;
      const size_t at = size_t(first + e.draw(SITE_CHOICES, CHOICE_ROW) % count) * FEATURES + i / 2;
      (&shared->x[0].a)[i] = rows[at] + spreads[at] * e.dither(SITE_DITHER, i / 2);
    }
    __syncthreads();
  }

  const Place place = {work, 2 * row + fake, 2};
  const Pair sign = both(fake ? 1 : -1), wrongness = sign * run_critic(layout, critic, work);
  const Pair gain = sign * logistic(wrongness) * both(1.f / batch);
  Pair loss = softplus(wrongness);
  const Rows to_x = place.inputs(l[READ]), to_first = place.inputs(l[WEIGH]), to_second = place.deltas(l[VERDICT]);
  put_all(to_x, shared->x, FEATURES + CLASSES + 1, gain);
  put_all(to_first, shared->first, HIDDEN + 1, gain);
  put_all(to_second, shared->second, HIDDEN, gain);
  put_all(place.deltas(l[READ]), shared->d_first, HIDDEN);
  put_all(place.deltas(l[WEIGH]), shared->d_second, HIDDEN);
  if (penalty != 0) {
    const Pair weight = both(penalty / batch);
    apply<HIDDEN, FEATURES>(shared->d_first, work + l[READ].turned, [&](int j, Pair y) {
      to_x.put(j, gain * shared->x[j] + weight * y), shared->x[j] = y;
    });
    apply<FEATURES, HIDDEN>(shared->x, critic + l[READ].start, [&](int j, Pair y) {
      y = y * slope(shared->first[j]);
      to_first.put(j, gain * shared->first[j] + weight * y), shared->first[j] = y;
    });
    apply<HIDDEN, HIDDEN>(shared->first, critic + l[WEIGH].start, [&](int j, Pair y) {
      to_second.put(j, gain * shared->second[j] + weight * y * slope(shared->second[j]));
    });
    Pair squares = {};
    for (int j = lane(); j < FEATURES; j += WARP) squares = squares + shared->x[j] * shared->x[j];
    loss = loss + both(penalty / 2) * sum_pairs(squares);
  }
  if (threadIdx.x == 0) place.at(layout.losses, 1).put(0, loss), place.inputs(l[VERDICT]).put(0, both(1));
}

KERNEL __launch_bounds__(THREADS, 1)
    generator_pass(float* work, const float* critic, const int* lottery, int tickets, const unsigned* key, int step, Layout layout) {
  const Layer* l = layout.layers;
  const int row = 2 * blockIdx.x, batch = 2 * gridDim.x;
  const Place own = {work, row, 1};
  EACH(j, FEATURES) shared->x[j] = own.at(layout.fakes, FEATURES).get(j);
  const int unit = min(int(threadIdx.x), HIDDEN - 1);  // the column that this thread finishes in a hidden layer
  const Pair lower = own.inputs(l[MIX]).get(unit), upper = own.inputs(l[EMIT]).get(unit);
  const Example a = draw_example(key, step, row, lottery, tickets), b = draw_example(key, step, row + 1, lottery, tickets);
  condition(a, b);
  __syncthreads();
  const Pair wrongness = both(-1) * run_critic(layout, critic, work), gain = logistic(wrongness) * both(-1.f / batch);
  if (threadIdx.x == 0) own.at(layout.losses, 1).put(0, softplus(wrongness));
  apply<HIDDEN, FEATURES>(shared->d_first, work + l[READ].turned, [&](int j, Pair y) { own.deltas(l[EMIT]).put(j, shared->x[j] = gain * y); });
  apply<FEATURES, HIDDEN>(shared->x, work + l[EMIT].turned, [&](int j, Pair y) { own.deltas(l[MIX]).put(j, shared->d_second[j] = y * slope(upper)); });
  apply<HIDDEN, HIDDEN>(shared->d_second, work + l[MIX].turned, [&](int j, Pair y) { own.deltas(l[EXPAND]).put(j, shared->d_first[j] = y * slope(lower)); });
  apply<HIDDEN, LATENT>(shared->d_first, work + l[EXPAND].turned, [&](int j, Pair y) {
    own.deltas(l[MEANS]).put(j, y), own.deltas(l[DEVIATIONS]).put(j, y * Pair{a.noise(j), b.noise(j)});
  });
}

constexpr int TILE = 32, STAGED = 128;

// Tile is the TILE x TILE piece of a matrix that a block owns. A thread owns four rows of one column.
struct Tile {
  Layer l;
  int layer, top, left, row, col;

  INLINE Tile(const Layout& layout, int first_layer) : l(layout.layers[0]), layer(first_layer + blockIdx.y) {
    UNROLLED(i, LAYERS) if (i == layer) l = layout.layers[i];
    const int across = (l.cols + TILE - 1) / TILE;
    top = blockIdx.x / across * TILE, left = blockIdx.x % across * TILE;
    row = top + 4 * warp(), col = left + lane();
  }
  INLINE bool has(int i) const { return row + i < l.rows && col < l.cols; }
  INLINE int at(int i) const { return l.start + (row + i) * l.cols + col; }
  INLINE void turn(float* work, const float (&w)[4]) const {
    if (row < l.passed && col < l.cols) store(work + l.turned + col * l.passed + row, w);
  }
};

KERNEL __launch_bounds__(BLOCK_THREADS) transpose(float* work, const float* weights, int first_layer, Layout layout) {
  const Tile t(layout, first_layer);
  float w[4];
  UNROLLED(i, 4) w[i] = t.has(i) ? weights[t.at(i)] : 0;
  t.turn(work, w);
}

// The examples' terms are added in order. Only the generator has an average.
KERNEL __launch_bounds__(BLOCK_THREADS)
    descend(float* work, float* __restrict__ weights, float* __restrict__ mean, float* __restrict__ variance, float* __restrict__ average,
            float* losses, const Step* schedule, int step, int batch, int first_layer, Settings s, Layout layout) {
  __shared__ alignas(16) float inputs[STAGED][TILE], deltas[STAGED][TILE];
  const Tile t(layout, first_layer);
  const bool critic = first_layer == READ;
  const int examples = critic ? 2 * batch : batch;
  if (blockIdx.x == gridDim.x - 1) {  // a spare block
    if (blockIdx.y > 0 || warp() > 0) return;
    float sum = 0;
    for (int i = lane(); i < examples; i += WARP) sum += work[layout.losses + i];
    sum = sum_lanes(sum);
    if (lane() == 0) losses[2 * step + !critic] = sum / batch;
    return;
  }
  if (t.top >= t.l.rows) return;
  const Step now = schedule[step];
  float w[4] = {}, m[4] = {}, v[4] = {}, averaged[4] = {}, g[4] = {};
  UNROLLED(i, 4) if (t.has(i)) {
    w[i] = weights[t.at(i)], m[i] = mean[t.at(i)], v[i] = variance[t.at(i)];
    if (!critic) averaged[i] = average[t.at(i)];
  }
  for (int from = 0; from < examples; from += STAGED) {
    constexpr int ACROSS = TILE / 4, DOWN = BLOCK_THREADS / ACROSS;
    const int col = threadIdx.x % ACROSS * 4, row = threadIdx.x / ACROSS;
    float x[STAGED / DOWN][4], d[STAGED / DOWN][4];
    UNROLLED(i, STAGED / DOWN) {
      const int e = from + row + i * DOWN;
      load_if(e < examples && t.top + col < t.l.rows, x[i], work + t.l.inputs + e * t.l.stride + t.top + col);
      load_if(e < examples && t.left + col < t.l.cols, d[i], work + t.l.deltas + e * t.l.cols + t.left + col);
    }
    if (from > 0) __syncthreads();
    UNROLLED(i, STAGED / DOWN) store(&inputs[row + i * DOWN][col], x[i]), store(&deltas[row + i * DOWN][col], d[i]);
    __syncthreads();
    for (int e = 0; e < min(STAGED, examples - from); e += 8) {
      UNROLLED(k, 8) {
        load(x[0], &inputs[e + k][4 * warp()]);
        UNROLLED(i, 4) g[i] += x[0][i] * deltas[e + k][lane()];
      }
    }
  }
  const float rate = critic ? now.critic_rate : now.generator_rate * (t.layer <= DEVIATIONS ? s.prior_gain : 1);
  UNROLLED(i, 4) if (t.has(i)) {
    if (t.layer == DEVIATIONS) g[i] += (w[i] - 1) * (2 * s.pull / (CLASSES * COMPONENTS * LATENT));
    mean[t.at(i)] = m[i] = s.beta1 * m[i] + (1 - s.beta1) * g[i];
    variance[t.at(i)] = v[i] = s.beta2 * v[i] + (1 - s.beta2) * g[i] * g[i];
    w[i] -= rate * m[i] / (sqrtf(v[i]) * now.correction + s.epsilon);
    if (t.layer == DEVIATIONS) w[i] = fminf(fmaxf(w[i], LEAST_DEVIATION), 1);
    weights[t.at(i)] = w[i];
    if (!critic && now.averaging != 0) average[t.at(i)] = averaged[i] + now.averaging * (w[i] - averaged[i]);
  }
  t.turn(work, w);
}
