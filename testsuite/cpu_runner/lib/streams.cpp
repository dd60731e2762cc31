#include "testsuite/cpu_runner/lib/streams.h"

#include "testsuite/cpu_runner/lib/block.h"
#include "testsuite/cpu_runner/lib/common.h"
#include "testsuite/cpu_runner/lib/timeline.h"

#include <chrono>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

namespace cpu_runner {
namespace {

struct Backlog {
  std::deque<std::function<void()>> work;
  size_t done = 0;
};

/// A point in a stream's work. With no backlog, it has been reached.
struct Mark {
  std::shared_ptr<Backlog> backlog;
  size_t position = 0;
};

struct Backlogs {
  std::recursive_mutex mutex;
  std::map<cudaStream_t, std::shared_ptr<Backlog>> byStream;
};

/// Programs may use streams in the constructors and destructors of globals.
Backlogs &backlogs() {
  static Backlogs &instance = *new Backlogs;
  return instance;
}

Mark endOf(cudaStream_t stream) {
  std::lock_guard lock(backlogs().mutex);
  auto found = backlogs().byStream.find(stream);
  return found == backlogs().byStream.end() ? Mark()
                                            : Mark{found->second, found->second->done + found->second->work.size()};
}

void reach(const Mark &mark) {
  std::lock_guard lock(backlogs().mutex);
  while (mark.backlog && mark.backlog->done < mark.position) {
    std::function<void()> next = std::move(mark.backlog->work.front());
    mark.backlog->work.pop_front();
    ++mark.backlog->done;
    next();
  }
}

} // namespace

void enqueue(cudaStream_t stream, std::function<void()> work) {
  std::lock_guard lock(backlogs().mutex);
  if (Mark end = endOf(stream); end.backlog)
    end.backlog->work.push_back(std::move(work));
  else
    work();
}

void catchUp(cudaStream_t stream) { reach(endOf(stream)); }

} // namespace cpu_runner

using namespace cpu_runner;

struct CUstream_st {
  unsigned flags;
};
/// Captured launches run at once, and a graph only counts them.
struct CUgraph_st {
  cudaStream_t stream;
  size_t launches = 0;
  bool isInvalid = false;
};
struct CUevent_st {
  std::chrono::steady_clock::time_point time;
  Mark mark;
  Clock clock;
};

namespace {
thread_local cudaGraph_t capture = nullptr;

cudaError_t invalidateCapture() {
  capture->isInvalid = true;
  return report(cudaErrorStreamCaptureUnsupported);
}
} // namespace

void cpu_runner::noteLaunch(cudaStream_t stream) {
  if (capture && capture->stream == stream) ++capture->launches;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
  capture = new CUgraph_st{stream};
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t, cudaGraph_t *graph) {
  *graph = std::exchange(capture, nullptr);
  return (*graph)->isInvalid ? report(cudaErrorStreamCaptureInvalidated) : cudaSuccess;
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *, size_t *count) {
  *count = graph->launches;
  return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() {
  if (capture) return invalidateCapture();
  noteWait();
  waitForAll();
  std::lock_guard lock(backlogs().mutex);
  for (const auto &entry : backlogs().byStream) catchUp(entry.first);
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
  *stream = new CUstream_st{flags};
  std::lock_guard lock(backlogs().mutex);
  if (flags == cudaStreamNonBlocking && chosenOrder() == Order::Reverse)
    backlogs().byStream[*stream] = std::make_shared<Backlog>();
  return cudaSuccess;
}

cudaError_t cudaStreamCreate(cudaStream_t *stream) { return cudaStreamCreateWithFlags(stream, cudaStreamDefault); }

// Its backlog stays, since destroying a stream does not wait for it.
cudaError_t cudaStreamDestroy(cudaStream_t) { return cudaSuccess; }

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  if (capture && capture->stream == stream) return invalidateCapture();
  noteWait();
  waitFor(clockOf(stream));
  catchUp(stream);
  return cudaSuccess;
}

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned *flags) {
  *flags = stream > cudaStreamPerThread ? stream->flags : 0;
  return cudaSuccess;
}

cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long *number) {
  *number = reinterpret_cast<uintptr_t>(stream);
  return cudaSuccess;
}

cudaError_t cudaStreamQuery(cudaStream_t stream) { return cudaStreamSynchronize(stream); }

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
  orderAfter(stream, event->clock);
  enqueue(stream, [mark = event->mark] { reach(mark); });
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus *status) {
  *status = capture && capture->stream == stream ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t *event) {
  *event = new CUevent_st;
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned) { return cudaEventCreate(event); }

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  *event = {std::chrono::steady_clock::now(), endOf(stream), clockOf(stream)};
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  waitFor(event->clock);
  reach(event->mark);
  return cudaSuccess;
}

cudaError_t cudaEventQuery(cudaEvent_t event) { return cudaEventSynchronize(event); }

cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t begin, cudaEvent_t end) {
  *ms = std::chrono::duration<float, std::milli>(end->time - begin->time).count();
  return cudaSuccess;
}
