// Private arrays: tables and sorts.

// Each table_ kernel looks up one of 1, 2, 3 and 4.
#define TABLE(name) __global__ void table_##name(const int *in, float *out, int n)
TABLE(const) {
  ELEMENT(i);
  const float weights[4] = {1, 2, 3, 4};
  out[i] = weights[in[i]];
}
TABLE(mutable) {
  float weights[] = {1, 2, 3, 4};
  ELEMENT(i);
  out[i] = weights[in[i]];
}
TABLE(rows) {
  ELEMENT(i);
  int weights[2][2] = {{1, 2}, {3, 4}};
  out[i] = weights[in[i]][i & 1];
}
__global__ void written_table(const int *in, float *out, int n) {
  ELEMENT(i);
  float weights[4] = {1, 2, 3, 4};
  weights[i & 3] = 0;
  out[i] = weights[in[i]];
}
__global__ void argument_table(const int *in, float *out, int n) {
  ELEMENT(i);
  int weights[2] = {1, n};
  out[i] = weights[in[i]];
}

// Each swap_ kernel takes the median of three.
#define SORT(name, T, ...)                                                                                             \
  __global__ void name(const T *in, T *out, int n) {                                                                   \
    ELEMENT(i);                                                                                                        \
    T v[3] = {in[i], in[i + 1], in[i + 2]};                                                                            \
    __VA_ARGS__;                                                                                                       \
    out[i] = v[1];                                                                                                     \
  }
#define PAIRS                                                                                                          \
  for (int a = 0; a < 2; a++)                                                                                          \
    for (int b = a + 1; b < 3; b++)
template <typename T>
__device__ void exchange(T &a, T &b) {
  T t = a;
  a = b;
  b = t;
}
// clang-format off
SORT(swap_usual, int, PAIRS if (v[a] > v[b]) { int t = v[a]; v[a] = v[b]; v[b] = t; })
SORT(swap_mirrored, int, PAIRS if (v[b] <= v[a]) { int t = v[b]; v[b] = v[a]; v[a] = t; })
SORT(swap_bytes, uchar, PAIRS if (v[a] > v[b]) { int t = v[a]; v[a] = v[b]; v[b] = t; })
SORT(swap_helper, uchar, PAIRS if (v[a] > v[b]) exchange(v[a], v[b]))
SORT(swap_outer_temporary, uchar, uchar t; PAIRS if (v[a] > v[b]) { t = v[a]; v[a] = v[b]; v[b] = t; })
SORT(swap_bubble, short, for (int a = 0; a < 2; a++)
     for (int b = 0; b < 2 - a; b++) if (v[b] > v[b + 1]) exchange(v[b], v[b + 1]))
SORT(swap_preloaded, int, PAIRS { int p = v[a], q = v[b]; if (p > q) { v[a] = q; v[b] = p; } })
SORT(swap_insertion, uchar, for (int a = 1; a < 3; a++)
     for (int b = a; b > 0 && v[b - 1] > v[b]; b--) exchange(v[b - 1], v[b]))
SORT(single_swap_usual, int, if (v[0] > v[1]) { int t = v[0]; v[0] = v[1]; v[1] = t; })
SORT(single_swap_mirrored, int, if (v[2] <= v[1]) { int t = v[2]; v[2] = v[1]; v[1] = t; })
SORT(single_swap_bytes, uchar, if (v[0] > v[1]) { int t = v[0]; v[0] = v[1]; v[1] = t; })
SORT(single_swap_helper, uchar, if (v[1] > v[2]) exchange(v[1], v[2]))
SORT(unswapped_doubles, double, PAIRS if (v[a] > v[b]) exchange(v[a], v[b]))
SORT(unswapped_copy, int, PAIRS if (v[a] > v[b]) { v[a] = v[b]; v[b] = v[a]; })
SORT(unsorted_other_test, int, PAIRS if (v[a] > v[0]) exchange(v[a], v[b]))
SORT(unswapped_narrow_temporary, int, PAIRS if (v[a] > v[b]) { uchar t = v[a]; v[a] = v[b]; v[b] = t; })
SORT(unswapped_counting, int, PAIRS if (v[a] > v[b]) { exchange(v[a], v[b]); out[n + i]++; })
// clang-format on
__global__ void order_two(const int *in, int *out, int n) {
  ELEMENT(i);
  int a = in[i], b = in[i + 1];
  if (a < b) {
    int t = a;
    a = b;
    b = t;
  }
  out[i] = a - 2 * b;
}
