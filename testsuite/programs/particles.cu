// Arrays of structs and of float3 updated in place, in managed memory, with grid-stride loops.
#include "buffers.h"

struct Particle {
  float3 position, velocity;
  float mass;
};

inline __device__ float3 operator+(float3 a, float3 b) { return make_float3(a.x + b.x, a.y + b.y, a.z + b.z); }
inline __device__ float3 operator*(const float3 &a, float s) { return {a.x * s, a.y * s, a.z * s}; }
inline __device__ void operator+=(float3 &a, float3 b) { a = a + b; }

__device__ void bounce(float *position, float *velocity) {
  if (fabsf(*position) <= 1.0f) return;
  *position = copysignf(1.0f, *position);
  *velocity *= -0.5f;
}

__global__ void attract(const Particle *particles, const float4 *wells, int wellCount, float3 *forces, size_t n) {
  size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
  if (i >= n) return;
  float3 p = particles[i].position, force = {0, 0, 0};
  for (int w = 0; w < wellCount; w++) {
    float3 d = make_float3(wells[w].x - p.x, wells[w].y - p.y, wells[w].z - p.z);
    force += d * (wells[w].w / (powf(d.x, 2) + d.y * d.y + d.z * d.z + 0.1f));
  }
  forces[i] = force;
}

__global__ void integrate(Particle *particles, const float3 *forces, float dt, size_t n) {
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) {
    Particle p = particles[i];
    p.velocity += forces[i] * (dt / p.mass);
    p.position += p.velocity * dt;
    bounce(&p.position.y, &p.velocity.y);
    particles[i] = p;
  }
}

__global__ void energy(const Particle *particles, float *out, int n) {
  int i = threadIdx.x + blockIdx.x * blockDim.x;
  while (i < n) {
    const float3 &v = particles[i].velocity;
    out[i] = 0.5 * particles[i].mass * (v.x * v.x + v.y * v.y + v.z * v.z);
    i += gridDim.x * blockDim.x;
  }
}

int main(int argc, char **argv) {
  Options options{argc, argv};
  Random random(options);
  Results results;
  int n = options.integer("n", 1 << 22), wellCount = options.integer("wells", 4);
  std::vector<float> initial = random.floats(7 * (size_t)n, 0.5f, 1.1f);
  Particle *particles;
  CHECK(cudaMallocManaged(&particles, n * sizeof(Particle)));
  memcpy(particles, initial.data(), n * sizeof(Particle));
  results.keep(particles, n);
  float4 *wells = (float4 *)upload(random.floats(4 * wellCount, -1, 1));
  float3 *forces = results.zeros<float3>(n);
  float *energies = results.zeros<float>(n);
  int fewBlocks = n / 1000 + 1;

  Stopwatch watch;
  for (int rep = 0; rep < options.integer("reps", 9); ++rep) {
    watch.start();
    attract<<<(n + 63) / 64, 64>>>(particles, wells, wellCount, forces, n);
    integrate<<<fewBlocks, 256>>>(particles, forces, 0.01f, n);
    energy<<<fewBlocks, 128>>>(particles, energies, n);
    watch.stop();
  }
  watch.print();
  results.save(options);
}
