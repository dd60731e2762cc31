// The report as a page. The source's text stays text: </pre><script>document.title = "run"</script><img src=x>
//
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu --report %t.html --report %t.json -- -arch=sm_90
// RUN: grep '"version": 1' %t.json
// RUN: FileCheck %s --implicit-check-not='<script' --implicit-check-not='<img' < %t.html
// RUN: %if chromium %{ chromium --headless --no-sandbox --disable-gpu --user-data-dir=%t.profile --dump-dom file://%t.html \
// RUN:   | FileCheck %s --implicit-check-not='<script' --implicit-check-not='<img' %}
// CHECK: <title>warpsmith: {{.*}}page.cu</title>
// CHECK: Unmeasured and unverified
// CHECK: <h3>Roofline</h3><svg
// CHECK: <h2>fill{{&[#a-z0-9]+;}}int{{&[#a-z0-9]+;}}
// CHECK: <th>{{[^<]*}} tile, {{[^<]*}}</th><td>it has nothing to work on
// CHECK: {{&[#a-z0-9]+;}}script
// CHECK: fill_fast
template <typename T>
__global__ void fill(T *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = i;
}
void run(int *out, int n) { fill<<<(n + 255) / 256, 256>>>(out, n); }
