// The bandwidth that bounds a kernel which reads and writes each byte once.
#include "reference.h"

int main(int argc, char **argv) {
  const Options options{argc, argv};
  const size_t bytes = options.integer("bytes", 1 << 29);
  char *from = allocate<char>(bytes), *to = allocate<char>(bytes);
  timeCalls(options, [&] { return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice); });
}
