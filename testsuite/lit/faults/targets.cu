// The output builds for every target, whichever one it was tuned for, and a .cpp source may come with objects.
//
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu --force coarsen --plan %t.json -- -arch=sm_90a
// RUN: grep '"architecture": "sm_90a"' %t.json
// RUN: nvcc -gencode arch=compute_75,code=sm_75 -gencode arch=compute_90a,code=sm_90a -c %t.cu -o %t.o
//
// RUN: rm -rf %t && mkdir %t && cd %t && cp %s a.cpp && echo 'int main() {}' > main.cpp && nvcc -c main.cpp
// RUN: %warpsmith optimize a.cpp -o out.cu --no-gpu --force coarsen -- -x cu -arch=sm_90 main.o | grep '1 of 1 kernel'
__global__ void bump(int *data, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) data[i] += i;
}

void run(int *data, int n) { bump<<<(n + 255) / 256, 256>>>(data, n); }
