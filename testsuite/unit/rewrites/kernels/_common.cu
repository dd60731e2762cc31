// What the other fixtures share. The tests parse this folder's files as one, in the order of their names.
// A name that starts with rough_ marks a spelling that the rewrite meant for it does not see through.

#define GLOBAL_X (blockIdx.x * blockDim.x + threadIdx.x)
#define GLOBAL_Y (blockIdx.y * blockDim.y + threadIdx.y)
// Declares i, and leaves unless it is below n.
#define ELEMENT(i)                                                                                                     \
  int i = GLOBAL_X;                                                                                                    \
  if (i >= n) return
// Declares x and y, and leaves unless they are a pixel.
#define PIXEL(x, y)                                                                                                    \
  int x = GLOBAL_X, y = GLOBAL_Y;                                                                                      \
  if (x >= w || y >= h) return

typedef unsigned char uchar;

__device__ inline int clampTo(int value, int low, int high) { return value < low ? low : value > high ? high : value; }
