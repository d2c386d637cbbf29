// Attention without tensor cores, for float32 and for unusual head widths.
// A warp takes a row at a time, with the head's columns spread over its lanes.
#include "attention.cuh"

constexpr int SHARE = (HEAD + WARP - 1) / WARP;

#define EACH_COLUMN(i) _Pragma("unroll") for (int i = 0; i < SHARE; i++)
#define EACH_OWN_ROW(position, p) for (int position = p.own + warp(); position < min(p.own + TILE, p.length); position += THREADS / WARP)

struct Vector {
  float x[SHARE][1] = {};

  Vector() = default;
  INLINE Vector(const T* from) { EACH_COLUMN(i) load_if(i * WARP + lane() < HEAD, x[i], from + i * WARP + lane()); }
  INLINE void write(T* to) const { EACH_COLUMN(i) if (i * WARP + lane() < HEAD) store(to + i * WARP + lane(), x[i]); }
  INLINE void scale(float factor) { EACH_COLUMN(i) x[i][0] *= factor; }
  INLINE void add(float factor, const Vector& v) { EACH_COLUMN(i) x[i][0] += factor * v.x[i][0]; }

  INLINE float dot(const Vector& v) const {
    float sum = 0;
    EACH_COLUMN(i) sum += x[i][0] * v.x[i][0];
    return sum_lanes(sum);
  }
};

KERNEL __launch_bounds__(THREADS) attention(Attention a, Dropout dropout) {
  clear_spare_rows(a.out, Place::width(), a);
  Place p(a.starts);
  EACH_OWN_ROW(i, p) {
    Vector q(a.qkv + p.in_qkv(i, QUERIES)), out;
    unsigned key = dropout.row_key(p.query(i));
    float top = -infinity(), sum = 0;
    for (int j = 0; j < p.length; j++) {
      float score = q.dot(Vector(a.qkv + p.in_qkv(j, KEYS))) * (a.scale * LOG2_E);
      float new_top = fmaxf(top, score), shrink = exp2f(top - new_top), weight = exp2f(score - new_top);
      top = new_top, sum = sum * shrink + weight;
      out.scale(shrink);
      out.add(weight * dropout.factor(key, j), Vector(a.qkv + p.in_qkv(j, VALUES)));
    }
    out.scale(1 / sum);
    out.write(a.out + p.in_out(i));
    if (a.log_sums && lane() == 0) a.log_sums[p.query(i)] = top + log2f(sum);
  }
}

// Pair is query i with key j: the probability after dropout, and the gradient of their product.
struct Pair {
  Vector q, k, d_out;
  float kept, d_score;

  INLINE Pair(const Attention& a, const Dropout& dropout, const Place& p, const T* d_outs, int i, int j)
      : q(a.qkv + p.in_qkv(i, QUERIES)), k(a.qkv + p.in_qkv(j, KEYS)), d_out(d_outs + p.in_out(i)) {
    float probability = exp2f(q.dot(k) * (a.scale * LOG2_E) - a.log_sums[p.query(i)]);
    kept = probability * dropout.factor(dropout.row_key(p.query(i)), j);
    d_score = (kept * d_out.dot(Vector(a.qkv + p.in_qkv(j, VALUES))) - probability * d_out.dot(Vector(a.out + p.in_out(i)))) * a.scale;
  }
};

KERNEL __launch_bounds__(THREADS) attention_backward(Attention a, Dropout dropout, T* d_qkv, const T* d_out) {
  clear_spare_rows(d_qkv, 3 * Place::width(), a);
  Place p(a.starts);
  EACH_OWN_ROW(own, p) {
    Vector dq, dk, dv;
    for (int other = 0; other < p.length; other++) {
      Pair as_query(a, dropout, p, d_out, own, other), as_key(a, dropout, p, d_out, other, own);
      dq.add(as_query.d_score, as_query.k);
      dk.add(as_key.d_score, as_key.q);
      dv.add(as_key.kept, as_key.d_out);
    }
    dq.write(d_qkv + p.in_qkv(own, QUERIES));
    dk.write(d_qkv + p.in_qkv(own, KEYS));
    dv.write(d_qkv + p.in_qkv(own, VALUES));
  }
}
