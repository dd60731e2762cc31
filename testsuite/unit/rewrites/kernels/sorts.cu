// Each kernel sorts a window of N values, and stores what READ makes of them.
#define RANKED(name, T, N, READ, ...)                                                                                  \
  __global__ void name(const T *in, T *out, int n) {                                                                   \
    ELEMENT(x);                                                                                                        \
    T v[N];                                                                                                            \
    for (int k = 0; k < N; k++) v[k] = in[x + k];                                                                      \
    __VA_ARGS__;                                                                                                       \
    out[x] = READ;                                                                                                     \
  }
#define INSERT(T, N)                                                                                                   \
  for (int i = 1; i < N; i++) {                                                                                        \
    T key = v[i];                                                                                                      \
    int j = i - 1;                                                                                                     \
    while (j >= 0 && v[j] > key) v[j + 1] = v[j], j--;                                                                 \
    v[j + 1] = key;                                                                                                    \
  }
#define SELECT(N, FIRST)                                                                                               \
  for (int i = 0; i < FIRST; i++) {                                                                                    \
    int least = i;                                                                                                     \
    for (int j = i + 1; j < N; j++)                                                                                    \
      if (v[j] < v[least]) least = j;                                                                                  \
    exchange(v[i], v[least]);                                                                                          \
  }

// clang-format off
RANKED(sort_by_insertion, uchar, 9, v[4], INSERT(int, 9))
RANKED(sort_floats, float, 9, v[4], INSERT(float, 9))
RANKED(sort_half_by_selection, short, 25, v[12], SELECT(25, 13))
RANKED(sort_descending, int, 7, v[1] - v[5], for (int i = 0; i < 7; i++)
       for (int j = i + 1; j < 7; j++) if (v[i] <= v[j]) exchange(v[i], v[j]))
RANKED(sort_until_nothing_moves, unsigned, 6, v[0] ^ v[3], bool moved; do {
         moved = false;
         for (int j = 0; j < 5; j++) if (v[j] > v[j + 1]) exchange(v[j], v[j + 1]), moved = true;
       } while (moved))
RANKED(sort_with_a_break, int, 8, v[3] + v[4], int i, j; for (i = 1; i < 8; ++i)
       for (j = i; j > 0; --j) { if (v[j - 1] <= v[j]) break; exchange(v[j - 1], v[j]); })
RANKED(sort_by_extremes, float, 5, v[2], for (int i = 0; i < 3; i++)
       for (int j = i + 1; j < 5; j++) { float a = v[i], b = v[j]; v[i] = fminf(a, b); v[j] = fmaxf(a, b); })
RANKED(sort_a_part, int, 12, v[4] + v[11], INSERT(int, 9))

RANKED(unsorted_rest_is_read, int, 9, v[6], SELECT(9, 5))
RANKED(unsorted_one_pass_short, int, 5, v[0], for (int i = 0; i < 3; i++)
       for (int j = 0; j < 4; j++) if (v[j] > v[j + 1]) exchange(v[j], v[j + 1]))
RANKED(unsorted_moves_are_counted, int, 5, v[2] + moves, int moves = 0; for (int i = 0; i < 5; i++)
       for (int j = i + 1; j < 5; j++) if (v[i] > v[j]) exchange(v[i], v[j]), moves++)
RANKED(unsorted_narrow_key, int, 5, v[2], INSERT(uchar, 5))
RANKED(unsorted_unknown_length, int, 9, v[1], INSERT(int, n % 9))
RANKED(unsorted_by_magnitude, int, 5, v[2], for (int i = 0; i < 5; i++)
       for (int j = i + 1; j < 5; j++) if (abs(v[i]) > abs(v[j])) exchange(v[i], v[j]))
RANKED(unsorted_rest_is_kept, int, 5, v[0], for (int k = 0; k < n % 7; k++) { v[4] = in[x + k]; SELECT(5, 2); })
// clang-format on

__global__ void sort_filled_by_a_second_counter(const uchar *in, uchar *out, int n) {
  ELEMENT(x);
  uchar v[9];
  int count = 0;
  for (int row = 0; row < 3; row++)
    for (int column = 0; column < 3; column++, count++) v[count] = in[x + row * 5 + column];
  INSERT(uchar, count);
  out[x] = v[count / 2];
}

__global__ void sort_for_each_channel(const uchar *in, uchar *out, int n) {
  ELEMENT(x);
  uchar v[9];
  for (int c = 0; c < 3; c++) {
    for (int k = 0; k < 9; k++) v[k] = in[(x + k) * 3 + c];
    SELECT(9, 5);
    out[x * 3 + c] = v[4];
  }
}
