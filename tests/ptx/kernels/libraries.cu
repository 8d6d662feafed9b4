// Kernels built from CUB, cooperative groups and libcu++, and warps with different jobs.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cub/block/block_load.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cuda/barrier>
#include <cassert>
#include <cstdio>

namespace cg = cooperative_groups;

// warpsight: block=256
__global__ void cub_sum(float *out, const float *in) {
  using Reduce = cub::BlockReduce<float, 256>;
  __shared__ Reduce::TempStorage storage;
  float value = in[blockIdx.x * 256 + threadIdx.x]; //~ sectors=4
  float sum = Reduce(storage).Sum(value); //~ ways=1
  if (threadIdx.x == 0)
    out[blockIdx.x] = sum; //~ sectors=1
}

// An odd number of items for each thread keeps the exchanges free of conflicts. The scan pads a
// word after every four, so a warp spans 39.
// warpsight: block=128
__global__ void cub_scan(int *out, const int *in) {
  using Load = cub::BlockLoad<int, 128, 5, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Scan = cub::BlockScan<int, 128>;
  using Store = cub::BlockStore<int, 128, 5, cub::BLOCK_STORE_WARP_TRANSPOSE>;
  __shared__ union {
    Load::TempStorage load;
    Scan::TempStorage scan;
    Store::TempStorage store;
  } storage;
  int items[5];
  Load(storage.load).Load(in + blockIdx.x * 640, items); //~ ways=1 sectors=4
  __syncthreads();
  Scan(storage.scan).ExclusiveSum(items, items); //~ ways=2 bank-conflict
  __syncthreads();
  Store(storage.store).Store(out + blockIdx.x * 640, items); //~ ways=1 sectors=4
}

// warpsight: block=256
__global__ void groups_sum(int *out, const int *in, int n) {
  __shared__ int staged[1024], partial[8];
  auto block = cg::this_thread_block();
  auto warp = cg::tiled_partition<32>(block);
  int sum = 0;
  for (int start = blockIdx.x * 1024; start < n; start += gridDim.x * 1024) {
    cg::memcpy_async(block, staged, in + start, cuda::aligned_size_t<16>(sizeof staged)); //~ ways=1 sectors=16
    cg::wait(block);
    for (int i = block.thread_rank(); i < 1024; i += block.size())
      sum += staged[i]; //~ ways=1
    block.sync();
  }
  sum = cg::reduce(warp, sum, cg::plus<int>());
  if (warp.thread_rank() == 0)
    partial[warp.meta_group_rank()] = sum; //~ ways=1
  block.sync();
  if (block.thread_rank() < 8)
    out[blockIdx.x * 8 + block.thread_rank()] = partial[block.thread_rank()]; //~ ways=1 sectors=1
}

// The first warp fills a buffer and the second empties it, at named barriers. The rest leave.
// warpsight: block=128
__global__ void hand_over(float *out, const float *in, int rounds) {
  __shared__ float buffer[32];
  int lane = threadIdx.x % 32;
  for (int round = 0; round < rounds && threadIdx.x < 64; round++)
    if (threadIdx.x < 32) {
      buffer[lane] = in[round * 32 + lane]; //~ ways=1 sectors=4
      asm volatile("bar.arrive 1, 64;" ::: "memory");
      asm volatile("bar.sync 2, 64;" ::: "memory");
    } else {
      asm volatile("bar.sync 1, 64;" ::: "memory");
      out[round * 32 + lane] = buffer[31 - lane]; //~ ways=1 sectors=4
      asm volatile("bar.arrive 2, 64;" ::: "memory");
    }
}

// warpsight: block=128
__global__ void split_barrier(float *data, int mode) {
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  __shared__ float s[128];
  if (threadIdx.x == 0)
    init(&barrier, blockDim.x);
  __syncthreads();
  s[threadIdx.x] = data[threadIdx.x]; //~ ways=1 sectors=4
  barrier.wait(barrier.arrive());
  assert(mode >= 0);
  switch (mode % 4) {
  case 0: data[threadIdx.x] = s[127 - threadIdx.x]; break;
  case 1: data[threadIdx.x] = s[threadIdx.x ^ 1]; break;
  case 2: printf("%f\n", s[threadIdx.x]); break;
  }
}
