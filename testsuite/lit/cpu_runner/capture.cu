// A capture holds each distinct launch with its parameter layout and the allocations that it reaches.
// RUN: cpu-nvcc %s -o %t
// RUN: rm -rf %t.capture && env CPU_RUNNER_CAPTURE=%t.capture %t
// RUN: tr -d ' \n' < %t.capture/capture.json | FileCheck %s
// CHECK-DAG: "name":"_Z4fillc4Viewf"
// CHECK-DAG: "count":3
// CHECK-DAG: "count":2
// CHECK-DAG: "count":1
// CHECK-DAG: "grid":[2,3,1]
// CHECK-DAG: "offset":24
// CHECK-DAG: "pointers":[8]
// CHECK-DAG: "size":1234

struct View {
  size_t pitch;
  char *data;
};

__global__ void fill(char, View, float) {}

int main() {
  View view{7};
  cudaMalloc(&view.data, 1234);
  for (int gain : {1, 1, 2}) fill<<<dim3(2, 3), 5>>>('a', view, gain);
}
