// Finds the edges of a random image. It takes the arguments of the other examples, such as width=640 out=edges.bin.
#include "filters.h"
#include "workload.h"

int main(int argc, char **argv) {
  Options options{argc, argv};
  Random random(options);
  int width = options.integer("width", 4896), height = options.integer("height", 4188);
  std::vector<unsigned char> image = random.image(width, height, 1);
  unsigned char *in, *smoothed, *edges;
  for (unsigned char **buffer : {&in, &smoothed, &edges}) CHECK(cudaMalloc(buffer, image.size()));
  CHECK(cudaMemcpy(in, image.data(), image.size(), cudaMemcpyHostToDevice));

  Stopwatch watch;
  for (int rep = 0; rep < options.integer("reps", 9); ++rep) {
    watch.start();
    smooth(in, smoothed, width, height);
    findEdges(smoothed, edges, width, height);
    watch.stop();
  }
  watch.print();
  CHECK(cudaMemcpy(image.data(), edges, image.size(), cudaMemcpyDeviceToHost));
  saveHost(options, image.data(), image.size());
}
