// Races as nvcc compiles them, beside their twins that have none.
#include <cooperative_groups.h>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda_pipeline.h>
namespace cg = cooperative_groups;

__device__ float block_sum(float own, float *scratch) {
  for (int step = 16; step > 0; step /= 2) own += __shfl_xor_sync(~0u, own, step);
  if (threadIdx.x % 32 == 0) scratch[threadIdx.x / 32] = own; //~ data-race
  __syncthreads();
  return scratch[0] + scratch[1]; //~ data-race
}

// warpsight: block=64
__global__ void helpers_share_scratch(float *out) {
  __shared__ float scratch[2];
  float mean = block_sum(out[threadIdx.x], scratch);
  out[threadIdx.x] = block_sum(out[threadIdx.x + 64] - mean, scratch);
}

// warpsight: block=64
__global__ void votes_are_barriers(int *out) {
  __shared__ int free_a[64], free_b[64], free_c[64];
  free_a[threadIdx.x] = out[threadIdx.x];
  int any = __syncthreads_or(threadIdx.x == out[64]);
  free_b[threadIdx.x] = free_a[63 - threadIdx.x];
  int all = __syncthreads_and(threadIdx.x < out[65]);
  free_c[threadIdx.x] = free_b[63 - threadIdx.x];
  int count = __syncthreads_count(threadIdx.x < out[66]);
  out[threadIdx.x] = free_c[63 - threadIdx.x] + any + all + count;
}

// warpsight: block=64
__global__ void tiles(int *out) {
  __shared__ int free_near[64], far[64];
  auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  free_near[threadIdx.x] = out[threadIdx.x];
  far[threadIdx.x] = out[threadIdx.x + 64]; //~ data-race
  tile.sync();
  out[threadIdx.x] = free_near[threadIdx.x ^ 4];
  out[threadIdx.x + 64] = far[threadIdx.x ^ 8]; //~ data-race
}

// warpsight: block=128
__global__ void named(int *out) {
  __shared__ int free_near[128], far[128];
  free_near[threadIdx.x] = out[threadIdx.x];
  far[threadIdx.x] = out[threadIdx.x + 128]; //~ data-race
  asm volatile("bar.sync %0, 64;" ::"r"(1 + threadIdx.x / 64) : "memory");
  out[threadIdx.x] = free_near[threadIdx.x ^ 32];
  out[threadIdx.x + 128] = far[threadIdx.x ^ 64]; //~ data-race
}

// warpsight: block=64
__global__ void old_reduction(float *out) {
  __shared__ volatile float sums[64];
  sums[threadIdx.x] = out[threadIdx.x];
  __syncthreads();
  if (threadIdx.x < 32) {
    sums[threadIdx.x] = sums[threadIdx.x] + sums[threadIdx.x + 32];
    out[threadIdx.x] = sums[threadIdx.x + 16];
  }
}

// warpsight: block=64
__global__ void copies(int *out, const int *in) {
  __shared__ int free_early[64], late[64];
  __pipeline_memcpy_async(&free_early[threadIdx.x], &in[threadIdx.x], 4);
  __pipeline_commit();
  __pipeline_memcpy_async(&late[threadIdx.x], &in[threadIdx.x + 64], 4); //~ data-race
  __pipeline_commit();
  __pipeline_wait_prior(1);
  __syncthreads();
  out[threadIdx.x] = free_early[63 - threadIdx.x];
  out[threadIdx.x + 64] = late[threadIdx.x]; //~ data-race
}

// warpsight: block=64
__global__ void two_buffers(int *out, int steps) {
  __shared__ int free_cells[2][64];
  int own = out[threadIdx.x];
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
    free_cells[step & 1][threadIdx.x] = own;
    __syncthreads();
    own += free_cells[step & 1][63 - threadIdx.x];
  }
  out[threadIdx.x] = own;
}

// warpsight: block=64
__global__ void flag(int *out) {
  __shared__ volatile int ready;
  __shared__ int message;
  if (threadIdx.x == 0) ready = 0;
  __syncthreads();
  if (threadIdx.x == 32) {
    message = out[64];
    __threadfence_block();
    ready = 1;
  } else if (threadIdx.x < 32) {
    while (!ready) {}
    __threadfence_block();
    out[threadIdx.x] = message;
  }
}

// warpsight: block=64
__global__ void arrive_and_wait(int *out) {
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> gate;
  __shared__ int cells[64];
  if (threadIdx.x == 0) init(&gate, 64);
  __syncthreads();
  cells[threadIdx.x] = out[threadIdx.x];
  gate.arrive_and_wait();
  out[threadIdx.x] = cells[63 - threadIdx.x];
}

// warpsight: block=64
__global__ void atomic_loads_and_stores(int *out) {
  __shared__ int free_latest;
  cuda::atomic_ref<int, cuda::thread_scope_block> latest(free_latest);
  latest.store(threadIdx.x, cuda::memory_order_relaxed);
  out[threadIdx.x] = latest.load(cuda::memory_order_relaxed);
}

// warpsight: block=64
__global__ void leader_alone(int *out, int n) {
  __shared__ int total;
  if (threadIdx.x == 0) total = out[64];
  if (n > 1) __syncwarp();
  int seen = 0;
  if (threadIdx.x == 0) seen = total;
  out[threadIdx.x] = seen;
}

// warpsight: block=64
__global__ void a_barrier_on_each_side(int *out) {
  if (threadIdx.x < 16) {
    out[64] = 1;
    __syncthreads(); //~ divergent-barrier
    out[threadIdx.x] = out[65];
  } else {
    out[65] = 2;
    __syncthreads(); //~ divergent-barrier
    atomicAdd(out + 66, out[64]);
  }
}

// warpsight: block=64
__global__ void an_unaligned_barrier_on_each_side(int *out) {
  __shared__ int free_cells[64];
  if (threadIdx.x < 16) {
    free_cells[threadIdx.x] = out[threadIdx.x];
    asm volatile("barrier.sync 0;" ::: "memory");
    out[threadIdx.x] = 1;
  } else {
    asm volatile("barrier.sync 0;" ::: "memory");
    atomicAdd(out + 64, free_cells[threadIdx.x % 16]);
  }
}
