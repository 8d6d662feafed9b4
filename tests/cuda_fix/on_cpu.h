// Runs one block of a CUDA kernel on the CPU. Threads take turns, each until its next barrier, so a
// run is the same every time.
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <ucontext.h>
#include <vector>

#define __global__
#define __device__
#define __forceinline__ inline
#define __shared__ alignas(16) static

struct dim3 {
  unsigned x, y;
  dim3(unsigned x = 1, unsigned y = 1) : x(x), y(y) {}
};
struct alignas(16) int4 {
  int x, y, z, w;
};

static dim3 threadIdx, blockDim;
// Exactly as large as the launch says, so that the address sanitizer sees an access past it.
static void *dynamic_memory;

struct Thread {
  ucontext_t context;
  std::vector<char> stack = std::vector<char>(1 << 15);
  bool has_ended = false;
};
static ucontext_t scheduler;
static Thread *running;
static std::function<void()> running_kernel;

static void __syncthreads() { swapcontext(&running->context, &scheduler); }

static void launch(std::function<void()> kernel, int, dim3 block, size_t bytes = 0) {
  running_kernel = kernel, blockDim = block, dynamic_memory = calloc(bytes, 1);
  std::vector<Thread> threads(block.x * block.y);
  for (Thread &thread : threads) {
    getcontext(&thread.context);
    thread.context.uc_stack = {thread.stack.data(), 0, thread.stack.size()};
    thread.context.uc_link = &scheduler;
    makecontext(&thread.context, [] { running_kernel(), running->has_ended = true; }, 0);
  }
  for (bool has_run = true; has_run;) {
    has_run = false;
    for (unsigned number = 0; number < threads.size(); number++) {
      running = &threads[number], threadIdx = {number % block.x, number / block.x};
      if (!running->has_ended) has_run = true, swapcontext(&scheduler, &running->context);
    }
  }
  free(dynamic_memory);
}
