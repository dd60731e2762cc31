// Kernels that are also plain C++, so that the host compiler can say what their IR must compute.
// `in` holds 64 numbers in [-20, 20], `out` has room for 64, and n is in [-2, 12].
#ifdef __CUDACC__
#include <algorithm>
#define KERNEL(name) __global__ void name(const int *in, int *out, int n)
#endif

__device__ int firstAbove(const int *values, int count, int limit) {
  for (int row = 0; row < 3; row++)
    for (int i = 0; i < count; i++) {
      if (values[row * 12 + i] == 0) continue;
      if (values[row * 12 + i] > limit) return row * 12 + i;
    }
  return -1;
}
__device__ int clamped(int value, int limit) {
  if (value < 0) return 0;
  int last = limit - 1;
  if (value > last) return last;
  return value;
}
__device__ int take(int &counter) { return counter++; }
__device__ int record(int *out, int value) { return out[63] += value; }

KERNEL(returns) {
  out[0] = firstAbove(in, n, 14) + 100 * firstAbove(in + 5, n, 18);
  out[1] = clamped(in[0], n);
  if (in[1] > 0) {
    out[2] = 1;
    if (in[2] > 0) return;
    out[3] = 1;
  } else if (in[3] > 10) {
    return;
  }
  for (int i = 0; i < n; i++) {
    if (in[i] > 15) return;
    if (in[i] < -15) break;
    if (in[i] % 2) {
      out[4]++;
      if (in[i] > 5) continue;
    }
    out[5 + i] = i;
  }
  out[20] = 7;
}

KERNEL(switches) {
  for (int i = 0; i < n; i++) {
    switch (in[i] % 5) {
    case 0: out[i] = 10;
    case 1:
    case -1:
      out[i] += 20;
      if (in[i] > 10) break;
      out[i] += 1;
    default: out[i] += 300; break;
    case 2: continue;
    case 3: return;
    }
    out[20 + i] = 1;
  }
  switch (n) {
  case 1: out[40] = 1; break;
  case 2: out[40] = 2; break;
  default: out[40] = 3;
  }
  do {
    if (in[0] > 0) break;
    if (in[1] > 0) continue;
    out[41] = 1;
  } while (0);
  int k = 0;
  do {
    if (in[k] < 0) continue;
    out[42] += in[k];
  } while (++k < n);
}

KERNEL(order) {
  int k = 0;
  out[0] = in[0] > 0 && record(out, 1) > 3;
  out[1] = in[1] > 0 || take(k) == 0;
  out[2] = in[2] > 0 ? take(k) : record(out, 2);
  out[3 + take(k)] += 5;
  int all[3] = {k, take(k), k};
  out[10] = all[0] + 10 * all[1] + 100 * all[2];
  out[11 + k++] = n;
  out[20] = out[21] = in[3] + k;
  out[22] = (k += 2, k * 2);
  (in[4] > 0 ? k : n) = 9;
  out[23] = k + 10 * n;
  while (take(k) < 12) out[24] += k;
  out[25] = 0;
  out[26] = out[25 + out[25]] = 2;
  const int &larger = k > n ? k : n;
  k = 50;
  out[27] = larger;
  k = 3;
  k = k++ + 1;
  out[28] = k;
}

KERNEL(ascendingLoops) {
  int i, j, at = 0;
  for (i = 0; i < n; i += 3) out[0] += in[i];
  out[1] = i;
  for (i = -2; n >= i; i = i + 1) out[2] += i;
  for (; i < 14; ++i) out[3] += i;
  for (i = 1, j = 20; i < n; i++, j -= 2) out[4] += i * j;
  out[5] = j;
  for (i = in[0]; i < in[1]; i++) at += i;
  out[6] = at;
  at = 0;
  for (i = in[2]; i < 10U; i++) out[7] += i + 1;
  for (i = in[3]; i < static_cast<unsigned long>(n + 2); i += 2U) out[8] += i + 1;
  for (unsigned u = 0; u < static_cast<long>(n); u++) out[9]++;
  for (unsigned char c = 250; c < 243 + n; c++) out[10] += c;
  for (i = -3; i != n; i++) out[11] += i;
  for (i = 0; i < n && i < 5; i++) out[12] += i;
  for (i = 0; i <= clamped(n, 6); i++) out[13] += i;
  while (at < n) {
    out[14] += in[at];
    at += 2;
  }
  out[15] = at;
}

KERNEL(descendingLoops) {
  int i;
  for (i = n - 1; i >= 0; i--) out[0] = out[0] % 1000 * 3 + in[i];
  out[1] = i;
  const int last = in[0];
  for (i = n; i > last; i -= 3) out[2] = out[2] % 1000 * 3 + i;
  out[3] = i;
  for (i = 9; i >= n; i += -2) out[4] = out[4] % 1000 * 3 + i;
  for (unsigned u = n + 2; u > 3; u--) out[5] = out[5] % 1000 * 3 + u;
  for (unsigned u = n + 2; u != 0; --u) out[6] = out[6] % 1000 * 3 + u;
  const int lowest = n < 1000 ? -2147483647 - 1 : 0;
  for (i = lowest; i > last; i--) out[7]++;
  for (i = lowest; i >= 2; i--) out[7]++;
  for (i = lowest + 3; i > lowest; i--) out[7] += 10;
  for (i = -1 - lowest; i >= 0; i -= 1 << 29) out[7] += 100;
}

KERNEL(loopsThatStepInTheirTests) {
  int i = n + 2;
  while (i--) out[0] = out[0] % 1000 * 3 + in[i];
  out[1] = i;
  unsigned long size = n + 2;
  for (const int *next = in; size-- > 0;) out[2] = out[2] % 1000 * 3 + *next++ * size % 64;
  out[3] = size;
  for (i = n; --i >= 0;) out[4] = out[4] % 1000 * 3 + in[i];
  out[5] = i;
  for (i = in[0]; i++ < n;) out[6] = out[6] % 1000 * 3 + i;
  out[7] = i;
  const int last = in[2];
  for (i = in[1]; (i += 3) <= last;) {
    if (i & 1) continue;
    out[8] = out[8] % 1000 * 3 + i;
  }
  out[9] = i;
  for (unsigned u = n + 3; --u;) out[10] = out[10] % 1000 * 3 + u;
}

KERNEL(loopsThatStepEarly) {
  int i = 0, j = 5;
  while (i < n) {
    out[0] += in[i];
    i += 2;
    out[1] = out[1] % 1000 * 3 + in[i];
  }
  out[2] = i;
  for (i = n + 2; i; j++) out[3] = out[3] % 1000 * 3 + in[--i] * j;
  out[4] = j;
  for (i = 0, j = 0; i < n; i++, j++, out[5] += i * j) out[6] += j;
}

KERNEL(doLoops) {
  int i = in[0];
  do out[0] = out[0] % 1000 * 3 + i;
  while (++i < n);
  out[1] = i;
  i = n;
  do {
    out[2] = out[2] % 1000 * 3 + i;
    i -= 3;
  } while (i >= -4 + n * n);
  out[3] = i;
  i = n;
  do out[4] = out[4] % 1000 * 3 + i;
  while (--i > 0);
  out[5] = i;
  unsigned u = 8;
  do out[6] = out[6] % 1000 * 3 + u;
  while (--u);
}

KERNEL(loopsToAnExactEnd) {
  for (int i = -4; i != 2 * n; i += 2) out[0] = out[0] % 1000 * 3 + i;
  unsigned u = in[0];
  for (const unsigned end = u + n + 2; u != end; ++u) out[1] = out[1] % 1000 * 3 + u % 64;
  out[2] = u;
  for (unsigned long size = n + 2; size >= 2; size--) out[3] = out[3] % 1000 * 3 + size;
}

KERNEL(uncountedLoops) {
  for (int i = 0; i < n; i++) {
    if (in[i] > 10) i++;
    out[0] += i;
  }
  out[1] = 9;
  for (int i = 0; i < out[1]; i++) out[1] -= in[i] > 0;
  for (int i = 0; i < n; i++) n -= in[i] > 5;
  for (int i = 1; i < 50; i += i) out[2] += i + n;
  for (unsigned char c = 250; c < 255; c += 3) out[3]++;
  int k = 0;
  while (k++ < n) {
    if (in[k] > 15) break;
    out[4] += k;
  }
  out[5] = k;
  // A test that would fail before the first trip holds after it.
  k = -1;
  do out[6]++;
  while (++k < n + 2U);
  unsigned u = -1;
  do out[7]++;
  while (++u < n + 2U);
  k = 0;
  do out[8] += k;
  while (k++ < n);
  out[9] = k;
  for (;;) {
    int fresh = out[11]++;
    fresh += 2;
    if (fresh >= n) break;
  }
  for (k = 12;;) {
    const int old = k;
    k = old - 1;
    if (old <= n) break;
    out[10] += old * k;
  }
}

struct Point {
  int x = 3, y = 4;
  Point() = default;
  __device__ Point(int a, int b) : x(a) { y = b + x; }
  __device__ explicit Point(int a) : Point(a, 1) {}
  __device__ Point operator+(const Point &other) const { return {x + other.x, y + other.y}; }
  __device__ Point &operator+=(Point other) {
    x += other.x;
    y += other.y;
    return *this;
  }
};
struct Pair {
  enum { Count = 2 };
  int first, second;
};
struct Labelled : Pair {
  int labels[2];
  __device__ int total() const { return first + second + labels[0] + labels[1]; }
};
struct View {
  const int *data;
  int width;
  __device__ View(const int *start, int columns) : data(start), width(columns) {}
  __device__ const int &operator()(int x, int y) const { return data[y * width + x]; }
};
__device__ Pair ordered(Pair pair) {
  if (pair.first <= pair.second) return pair;
  return {pair.second, pair.first};
}
__device__ int pick(Labelled labelled, int which) { return labelled.labels[which & 1]; }

KERNEL(aggregates) {
  Point a, b(in[0], n), c(n);
  (a += b) += c + a;
  out[0] = a.x + 100 * a.y;
  Pair pair{in[1], in[2]};
  pair = Pair{pair.second, pair.first};
  Pair *pairs = reinterpret_cast<Pair *>(out);
  pairs[1] = in[3] > 0 ? pair : ordered(pair);
  pairs[2] = pairs[1];
  pairs[2] = {pairs[2].second, pairs[2].first};
  out[6] = 3;
  pairs[out[6]] = {4, 5};
  Labelled many[3] = {{{1, 2}, {3, 4}}, {{n, 6}, {in[4], 8}}};
  many[2] = many[in[5] & 1];
  many[in[6] & 1].labels[in[7] & 1] = 40;
  for (const Labelled &each : many) out[10] = out[10] * 3 + each.total() + pick(each, n);
  const View view(in + 2, 4);
  out[11] = view(n & 3, 2);
  auto [low, high] = ordered(pair);
  out[12] = high - low;
  Point points[2];
  out[13] = points[n & 1].y + Point().x;
}

__device__ const int kWeights[2][3] = {{1, 2, 3}, {4}};
__device__ const Pair kPairs[2] = {{1, 2}, {3, 4}};
enum class Mode : unsigned char { Off, On };
template <int N, typename F>
__device__ void repeat(F body) {
  if constexpr (N > 0) {
    repeat<N - 1>(body);
    body(N);
  }
}

KERNEL(lambdasAndConstants) {
  int sum = 0;
  constexpr int kScale = sizeof(Pair);
  auto add = [&sum, n, in](int i) { sum += in[i] * n * kScale; };
  n = 100;
  repeat<3>(add);
  auto next = [count = sum]() mutable { return count++; };
  next();
  out[0] = next() + sum + n;
  out[1] = kWeights[in[0] & 1][in[1] & 1] + kPairs[in[2] & 1].second;
  out[2] = (in[3] > 0 ? Mode::On : Mode::Off) == Mode::On;
  out[3] = std::min(std::max(in[4], -5), 5) + std::min<float>(in[5], 2.5F) * 2;
  out[4] = std::clamp(in[6], -3, 7) + std::clamp<float>(in[7], -1.5F, 4) * 2;
  out[5] = sum + Pair{}.Count;
}

KERNEL(pointers) {
  const int *p = in + 3;
  for (int i = 0; i < n; i++, p += 2) out[0] += *p * i;
  out[1] = p - in;
  for (const int *q = in; q < in + n; ++q) out[2] += *q;
  int *write = out + 10;
  *write++ = 1;
  *write++ = 2;
  *--write += 5;
  const char *bytes = reinterpret_cast<const char *>(in);
  out[3] = reinterpret_cast<const int *>(bytes + 16 * (n + 2))[1] + bytes[n + 2];
  in += 4;
  in = reinterpret_cast<const int *>(reinterpret_cast<const char *>(in) + 8);
  out[4] = *(in[0] > 0 ? in + 1 : in - 1U) + 2 [in];
  int grid[2][3] = {};
  int(*row)[3] = grid + (n & 1);
  (*row)[1] = 6;
  int *cell = &grid[1][0];
  out[5] = cell[1];
  int alone = 1;
  int *toAlone = &alone;
  *toAlone += n;
  out[6] = alone;
  const int *before = p;
  p = out + 5;
  out[7] = p[1] + *before;
}

KERNEL(conversions) {
  unsigned char small = in[0];
  small += 200;
  small <<= 1;
  small--;
  short half = in[1];
  half *= 2.5F;
  bool flag = in[2];
  flag |= in[3] & 2;
  unsigned wide = in[4];
  wide /= 3;
  long long big = in[5];
  big += wide;
  float real = in[6];
  real /= 3.0;
  real++;
  out[0] = small;
  out[1] = half;
  out[2] = flag + !real + ~small;
  out[3] = big >> 3;
  out[4] = real * 1000;
  out[5] = n < 5U;
  out[6] = static_cast<int>(static_cast<signed char>(in[8] * 20)) % 7;
}

KERNEL(copiedBytes) {
  struct Mixed {
    short low, high;
    signed char bytes[4];
  } mixed;
  const int pair[2] = {in[0] * 99991, in[1] * 77777};
  memcpy(&mixed, pair, sizeof mixed);
  out[0] = mixed.low + 3 * mixed.high + mixed.bytes[0] - mixed.bytes[3];
  long long wide;
  memcpy(&wide, &mixed, 8);
  out[1] = wide >> 29;
  int word = in[2] * 55555;
  unsigned short halves[3] = {1, 2, 3};
  memcpy(halves + (n & 1), &word, 4);
  out[2] = halves[0] + 5 * halves[1] + 7 * halves[2];
  memcpy(&word, halves + 1, sizeof word);
  out[3] = word;
}

union Word {
  unsigned whole;
  unsigned char bytes[4];
  short halves[2];
  float real;
};

struct Coordinates {
  union { int x, red; };
  union { int y, green; };
  __device__ Coordinates(int x, int y) : x(x), green(y) {}
};

KERNEL(unions) {
  Word word;
  word.whole = in[0] * 7654321u;
  word.bytes[n & 3] ^= in[1];
  word.halves[1] += in[2];
  out[0] = word.whole;
  out[1] = word.halves[n & 1] + word.bytes[2];
  word.real = in[3] + 0.5f;
  out[2] = word.whole;
  constexpr Word fixed = {0x01020304};
  Word given = {static_cast<unsigned>(in[4])}, several[3] = {fixed, given, word};
  several[1].bytes[1] = 9;
  out[3] = several[(n + 3) % 3].halves[0] + fixed.whole;
  Coordinates at(in[5], in[6]);
  at.red += 2;
  out[4] = at.x * 100 + at.y;
  union { long long wide; int parts[2]; struct { short low, high; } named; } pair;
  pair.wide = in[7] * 5000000000LL;
  pair.named.high = in[8];
  out[5] = pair.parts[0] ^ pair.parts[1];
  reinterpret_cast<Word *>(out)[6].bytes[1] = in[9];
}

struct Fields {
  int small : 3;
  unsigned middle : 9;
  bool flag : 1;
  int : 2;
  int large : 17;
  short plain;
};

KERNEL(bitFields) {
  Fields fields = {in[0], static_cast<unsigned>(in[1]), in[2] > 0, in[3] * 1000, 7};
  out[0] = fields.small + 10 * fields.middle + fields.flag + fields.large + fields.plain;
  out[1] = (fields.small += n);
  out[2] = fields.middle++;
  out[3] = --fields.large;
  out[4] = fields.middle + fields.small + fields.flag;
  constexpr Fields fixed = {-2, 300, true, -70000 / 2, 1};
  out[5] = fixed.small * n + fixed.middle + fixed.large;
  Fields *stored = reinterpret_cast<Fields *>(out + 8);
  stored->middle = in[4];
  stored->large = in[5];
  out[6] = reinterpret_cast<const Fields *>(in)[n & 3].large;
}

KERNEL(strings) {
  const char *digits = "0123456789abcdef";
  char word[8] = "cuda";
  word[n & 3] = digits[in[0] & 15];
  const char *names[] = {"zero", "one", "two"};
  const char table[2][4] = {"abc", "xyz"};
  for (int i = 0; i < 8; ++i) out[i] = word[i];
  for (const char *letter = names[(n + 3) % 3]; *letter; ++letter) out[8] = out[8] * 3 + *letter;
  out[9] = table[n & 1][in[1] & 3] + (n > 4 ? "long" : "tiny")[2];
}

KERNEL(chosenPointers) {
  int own[4] = {in[0], in[1], in[2], in[3]}, other[4] = {};
  const int *source = n > 3 ? in + 8 : out + 20;
  out[0] = source[n & 7];
  int *from = own, *to = other;
  for (int step = 0; step < n; ++step) {
    for (int i = 0; i < 4; ++i) to[i] = from[i] - from[(i + 1) & 3] / 2;
    int *spare = from;
    from = to;
    to = spare;
  }
  out[1] = from[0] + 3 * to[1];
  const int *found = nullptr;
  for (int i = 0; i < n; ++i)
    if (in[i] > 10) found = in + i;
  out[2] = found ? found - in : -1;
  int *rows[2] = {out + 8, out + 12};
  rows[n & 1][2] = in[4];
  int single = 1, second = 2;
  *(n & 1 ? &single : &second) += 10;
  out[3] = single * 100 + second;
  const unsigned long long address = reinterpret_cast<unsigned long long>(in + (n & 3));
  out[4] = *reinterpret_cast<const int *>((address + 7) & ~7ULL);
  *reinterpret_cast<const int **>(out + 30) = in + 5;
  out[5] = (*reinterpret_cast<const int **>(out + 30))[n & 1];
  out[30] = out[31] = 0;
}

__device__ constexpr int depthOf(int count) { return count > 1 ? 1 + depthOf(count / 2) : 0; }

KERNEL(otherViews) {
  struct alignas(8) Triple { int x, y, z, w; } triple = {in[0], in[1], in[2], in[3]};
  out[0] = (&triple.x)[n & 3];
  reinterpret_cast<short *>(&triple)[n & 7] = 77;
  out[1] = triple.x + triple.y + triple.z + triple.w + reinterpret_cast<long long *>(&triple)[1] / 1000;
  alignas(4) unsigned char bytes[8];
  reinterpret_cast<int *>(bytes)[0] = in[4] * 999331;
  reinterpret_cast<int *>(bytes)[1] = in[5];
  out[2] = bytes[n & 7];
  int word = in[6] * 70001;
  out[3] = reinterpret_cast<unsigned char *>(&word)[n & 3];
  memset(&triple, 1, sizeof triple);
  out[4] = triple.z + depthOf(100);
  memcpy(&word, reinterpret_cast<const char *>(in) + (n & 7), 4);
  out[5] = word;
  out[6] = __builtin_bit_cast(Triple, triple).w;
}

__device__ int tripled(int value) { return value * 3; }
__device__ int lessOne(int value) { return value - 1; }
template <typename F> __device__ int applyOnce(F &&f, int value) { return f(value); }
__device__ int applyTwice(int (*f)(int), int value) { return applyOnce(f, (*f)(value)); }

KERNEL(namedFunctions) {
  out[0] = applyTwice(tripled, in[0]) + applyTwice(&lessOne, n);
  out[1] = applyOnce(lessOne, in[1]);
}
