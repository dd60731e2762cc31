// Streams and events. Work is done by the time its call returns, except that in reverse order a non-blocking stream
// puts off its copies until something waits for them, so that a missing wait shows.
#pragma once

#include <functional>

#include <cuda_runtime_api.h>

namespace cpu_runner {

void enqueue(cudaStream_t stream, std::function<void()> work);
/// Does what the stream has put off.
void catchUp(cudaStream_t stream);
void noteLaunch(cudaStream_t stream);

} // namespace cpu_runner
