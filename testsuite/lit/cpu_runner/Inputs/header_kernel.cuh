#define KERNEL __global__ void
#define GEOMETRY(blocks, threads) <<<blocks, threads>>>

KERNEL inHeader(int value) { printf("header %d\n", value); }
inline void launchInHeader() { inHeader GEOMETRY(1, 1)(7); }
