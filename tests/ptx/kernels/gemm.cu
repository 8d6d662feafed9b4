// Single-precision matrix products, from the plain one to one tiled for registers.

// warpsight: block=32,8
__global__ void gemm_plain(float *c, const float *a, const float *b, int m, int n, int k) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= m || col >= n)
    return;
  float sum = 0;
  for (int i = 0; i < k; i++) {
    float left = a[row * k + i]; //~ sectors=1
    sum += left * b[i * n + col];
  }
  c[row * n + col] = sum; //~ sectors=4
}

// warpsight: block=32,32
__global__ void gemm_tiled(float *c, const float *a, const float *b, int n) {
  __shared__ float as[32][32], bs[32][32];
  int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 32 + y, col = blockIdx.x * 32 + x;
  float sum = 0;
  for (int tile = 0; tile < (n + 31) / 32; tile++) {
    as[y][x] = row < n && tile * 32 + x < n ? a[row * n + tile * 32 + x] : 0; //~ ways=1 sectors=4
    bs[y][x] = col < n && tile * 32 + y < n ? b[(tile * 32 + y) * n + col] : 0; //~ ways=1 sectors=4
    __syncthreads();
    for (int i = 0; i < 32; i++)
      sum += as[y][i] * bs[i][x]; //~ ways=1
    __syncthreads();
  }
  if (row < n && col < n)
    c[row * n + col] = sum; //~ sectors=4
}

// Each thread keeps an 8 by 8 patch. A is stored transposed, two lanes to a bank, and the lanes
// read B 32 bytes apart.
template <int BM, int BN, int BK>
// warpsight: block=256
__global__ void __launch_bounds__(256) gemm_patches(float *c, const float *a, const float *b, int n, int k) {
  __shared__ __align__(16) float as[BK][BM], bs[BK][BN];
  int t = threadIdx.x, x = t % 16, y = t / 16;
  a += blockIdx.y * BM * k, b += blockIdx.x * BN, c += blockIdx.y * BM * n + blockIdx.x * BN;
  float sums[8][8] = {};
  for (int start = 0; start < k; start += BK, a += BK, b += BK * n) {
    float4 v = *(const float4 *)&a[t / 2 * k + t % 2 * 4]; //~ sectors=16
    as[t % 2 * 4 + 0][t / 2] = v.x; //~ ways=2 bank-conflict
    as[t % 2 * 4 + 1][t / 2] = v.y; //~ ways=2 bank-conflict
    as[t % 2 * 4 + 2][t / 2] = v.z; //~ ways=2 bank-conflict
    as[t % 2 * 4 + 3][t / 2] = v.w; //~ ways=2 bank-conflict
    *(float4 *)&bs[t / 32][t % 32 * 4] = *(const float4 *)&b[t / 32 * n + t % 32 * 4]; //~ ways=1 sectors=16
    __syncthreads();
#pragma unroll
    for (int i = 0; i < BK; i++) {
      float4 left[2], right[2];
      for (int half = 0; half < 2; half++) {
        left[half] = *(float4 *)&as[i][y * 8 + half * 4]; //~ ways=1
        right[half] = *(float4 *)&bs[i][x * 8 + half * 4]; //~ ways=2 bank-conflict
      }
      for (int r = 0; r < 8; r++)
        for (int s = 0; s < 8; s++)
          sums[r][s] += ((float *)left)[r] * ((float *)right)[s];
    }
    __syncthreads();
  }
  for (int r = 0; r < 8; r++)
    for (int s = 0; s < 8; s++)
      c[(y * 8 + r) * n + x * 8 + s] = sums[r][s]; //~ sectors=32 uncoalesced
}
template __global__ void gemm_patches<128, 128, 8>(float *, const float *, const float *, int, int);

// One warp for each row, with the matrices of a batch behind a table of pointers.
// warpsight: block=32,4
__global__ void gemv_batched(float *const *ys, const float *const *as, const float *x, size_t rows, size_t columns) {
  size_t row = blockIdx.x * (size_t)blockDim.y + threadIdx.y;
  if (row >= rows)
    return;
  const float *a = as[blockIdx.y] + row * columns; //~ sectors=1
  float sum = 0;
  for (size_t i = threadIdx.x; i < columns; i += 32)
    sum += a[i] * x[i];
  for (int d = 16; d > 0; d /= 2)
    sum += __shfl_down_sync(~0u, sum, d);
  if (threadIdx.x == 0)
    ys[blockIdx.y][row] = sum; //~ sectors=1
}
