// Half-precision matrix products on tensor cores.
#include <cuda_fp16.h>
#include <mma.h>

__device__ __forceinline__ unsigned shared_address(const void *p) { return __cvta_generic_to_shared(p); }

#define COPY16(to, from) \
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(to)), "l"(from))
#define LOAD4(r, from, how) \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" how ".shared.b16 {%0,%1,%2,%3}, [%4];" \
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3]) : "r"(shared_address(from)))

__device__ __forceinline__ void multiply(float *c, const unsigned *a, const unsigned *b) {
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
               : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

// Four warps, each with 32 by 32 of a 64 by 64 tile. Three stages of swizzled 128-byte rows.
// warpsight: block=128
__global__ void gemm_pipelined(float *c, const half *a, const half *b, int n, int k) {
  extern __shared__ uint4 stages[];
  int t = threadIdx.x, lane = t % 32, warp_row = t / 64 * 32, warp_column = t / 32 % 2 * 32;
  auto chunk = [&](int stage, int matrix, int row, int column) {
    return stages + ((stage * 2 + matrix) * 64 + row) * 8 + (column ^ row % 8);
  };
  auto fetch = [&](int stage, int start) {
#pragma unroll
    for (int row = t / 8, i = 0; i < 4; i++, row += 16) {
      COPY16(chunk(stage, 0, row, t % 8), a + (blockIdx.y * 64 + row) * k + start + t % 8 * 8); //~ ways=1 sectors=16
      COPY16(chunk(stage, 1, row, t % 8), b + (start + row) * n + blockIdx.x * 64 + t % 8 * 8); //~ ways=1 sectors=16
    }
    asm volatile("cp.async.commit_group;");
  };
  float sums[2][4][4] = {};
  fetch(0, 0);
  fetch(1, 64);
  for (int start = 0, stage = 0; start < k; start += 64, stage = stage == 2 ? 0 : stage + 1) {
    asm volatile("cp.async.wait_group 1;");
    __syncthreads();
    if (start + 128 < k)
      fetch((stage + 2) % 3, start + 128);
    else
      asm volatile("cp.async.commit_group;");
#pragma unroll
    for (int step = 0; step < 4; step++) {
      unsigned left[2][4], right[2][4];
#pragma unroll
      for (int i = 0; i < 2; i++) {
        LOAD4(left[i], chunk(stage, 0, warp_row + i * 16 + lane % 16, step * 2 + lane / 16), ""); //~ ways=1 wavefronts=4
        LOAD4(right[i], chunk(stage, 1, step * 16 + lane % 16, warp_column / 8 + i * 2 + lane / 16), ".trans"); //~ ways=1 wavefronts=4
      }
#pragma unroll
      for (int i = 0; i < 8; i++)
        multiply(sums[i / 4][i % 4], left[i / 4], right[i % 4 / 2] + i % 2 * 2);
    }
  }
  c += (blockIdx.y * 64 + warp_row + lane / 4) * n + blockIdx.x * 64 + warp_column + lane % 4 * 2;
#pragma unroll
  for (int i = 0; i < 16; i++) {
    float *pair = sums[i / 8][i / 2 % 4] + i % 2 * 2;
    __stwb((float2 *)&c[(i / 8 * 16 + i % 2 * 8) * n + i / 2 % 4 * 8], make_float2(pair[0], pair[1])); //~ sectors=8
  }
}

// Rows of 32 bytes put rows 0 and 4 of a matrix in the same banks. Rows of 48 do not, but then
// the stores collide.
// warpsight: block=32
__global__ void gemm_one_warp(float *c, const half *a, const half *b, int k) {
  __shared__ __align__(16) half as[16][16], bs[16][24];
  int lane = threadIdx.x;
  float sums[2][4] = {};
  for (int start = 0; start < k; start += 16) {
    *(uint4 *)&as[lane / 2][lane % 2 * 8] = *(const uint4 *)&a[lane / 2 * k + start + lane % 2 * 8]; //~ ways=1
    *(uint4 *)&bs[lane / 2][lane % 2 * 8] = *(const uint4 *)&b[start * 16 + lane * 8]; //~ ways=2 sectors=16 bank-conflict
    __syncwarp();
    unsigned left[4], right[4];
    LOAD4(left, &as[lane % 16][lane / 16 * 8], ""); //~ ways=2 wavefronts=8 bank-conflict
    LOAD4(right, &bs[lane % 16][lane / 16 * 8], ".trans"); //~ ways=1 wavefronts=4
    multiply(sums[0], left, right);
    multiply(sums[1], left, right + 2);
    __syncwarp();
  }
  for (int i = 0; i < 8; i++)
    c[i * 32 + lane] = sums[i / 4][i % 4]; //~ sectors=4
}

// The fragments' own loads and stores are listed as not modelled.
// warpsight: block=32
__global__ void gemm_wmma(float *c, const half *a, const half *b, int n) {
  using namespace nvcuda::wmma;
  __shared__ __align__(32) float tile[256];
  fragment<matrix_a, 16, 16, 16, half, row_major> left;
  fragment<matrix_b, 16, 16, 16, half, col_major> right;
  fragment<accumulator, 16, 16, 16, float> sums;
  fill_fragment(sums, 0.0f);
  for (int start = 0; start < n; start += 16) {
    load_matrix_sync(left, a + blockIdx.y * 16 * n + start, n);
    load_matrix_sync(right, b + blockIdx.x * 16 * n + start, n);
    mma_sync(sums, left, right, sums);
  }
  store_matrix_sync(tile, sums, 16, mem_row_major); //~ ways=2 bank-conflict
  __syncwarp();
  for (int i = threadIdx.x; i < 256; i += 32)
    c[(blockIdx.y * 16 + i / 16) * n + blockIdx.x * 16 + i % 16] = tile[i]; //~ ways=1 sectors=4
}
