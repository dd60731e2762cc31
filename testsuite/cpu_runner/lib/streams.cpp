#include "testsuite/cpu_runner/lib/streams.h"

#include "testsuite/cpu_runner/lib/block.h"

#include <chrono>
#include <deque>
#include <map>
#include <memory>
#include <mutex>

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

struct CUstream_st {};
struct CUevent_st {
  std::chrono::steady_clock::time_point time;
  Mark mark;
};

cudaError_t cudaDeviceSynchronize() {
  std::lock_guard lock(backlogs().mutex);
  for (const auto &entry : backlogs().byStream) catchUp(entry.first);
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
  *stream = new CUstream_st;
  std::lock_guard lock(backlogs().mutex);
  if (flags == cudaStreamNonBlocking && chosenOrder() == Order::Reverse)
    backlogs().byStream[*stream] = std::make_shared<Backlog>();
  return cudaSuccess;
}

cudaError_t cudaStreamCreate(cudaStream_t *stream) { return cudaStreamCreateWithFlags(stream, cudaStreamDefault); }

// Its backlog stays, since destroying a stream does not wait for it.
cudaError_t cudaStreamDestroy(cudaStream_t) { return cudaSuccess; }

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  catchUp(stream);
  return cudaSuccess;
}

cudaError_t cudaStreamQuery(cudaStream_t stream) { return cudaStreamSynchronize(stream); }

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
  enqueue(stream, [mark = event->mark] { reach(mark); });
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t, cudaStreamCaptureStatus *status) {
  *status = cudaStreamCaptureStatusNone;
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
  *event = {std::chrono::steady_clock::now(), endOf(stream)};
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  reach(event->mark);
  return cudaSuccess;
}

cudaError_t cudaEventQuery(cudaEvent_t event) { return cudaEventSynchronize(event); }

cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t begin, cudaEvent_t end) {
  *ms = std::chrono::duration<float, std::milli>(end->time - begin->time).count();
  return cudaSuccess;
}
