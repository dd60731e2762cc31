#include <cstdio>
#define cudaStreamSynchronize(stream) (puts("waited"), cudaStreamSynchronize(stream))
#define cudaDeviceSynchronize() (puts("waited"), cudaDeviceSynchronize())
