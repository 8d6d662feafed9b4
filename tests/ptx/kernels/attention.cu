// Attention, and other kernels that keep tiles of one input while they stream another.

// One thread for each query. Its row of 64 floats puts every lane in one bank.
// warpsight: block=32
__global__ void attend_by_rows(float *out, const float *q, const float *k, const float *v, int length, float scale) {
  extern __shared__ float memory[];
  float *qs = memory, *ks = qs + 32 * 64, *vs = ks + 32 * 64, *scores = vs + 32 * 64;
  int t = threadIdx.x, first = blockIdx.x * 32;
  for (int i = t; i < 32 * 64; i += 32)
    qs[i] = q[first * 64 + i]; //~ ways=1 sectors=4
  float top = -INFINITY, total = 0, sums[64] = {};
  for (int start = 0; start <= first && start < length; start += 32) {
    for (int i = t; i < 32 * 64; i += 32)
      ks[i] = k[start * 64 + i], vs[i] = v[start * 64 + i]; //~ ways=1 sectors=4
    __syncthreads();
    float old = top;
    for (int j = 0; j < 32; j++) {
      float score = 0;
#pragma unroll 1
      for (int d = 0; d < 64; d++)
        score += qs[t * 64 + d] * ks[j * 64 + d]; //~ ways=32 bank-conflict
      scores[t * 33 + j] = score *= scale; //~ ways=1
      top = fmaxf(top, score);
    }
    total *= __expf(old - top);
    for (int j = 0; j < 32; j++) {
      float weight = __expf(scores[t * 33 + j] - top); //~ ways=1
      total += weight;
      for (int d = 0; d < 64; d++)
        sums[d] = sums[d] * (j ? 1 : __expf(old - top)) + weight * vs[j * 64 + d]; //~ ways=1
    }
    __syncthreads();
  }
  for (int d = 0; d < 64; d++)
    out[(first + t) * 64 + d] = sums[d] / total; //~ sectors=32 uncoalesced
}

// One query against a paged cache: each warp takes a key at a time.
// warpsight: block=128
__global__ void attend_paged(float *scores, const float4 *q, const float4 *cache, const int *pages, const int *lengths, int most) {
  int lane = threadIdx.x % 32, length = lengths[blockIdx.x]; //~ sectors=1
  float4 query = q[blockIdx.x * 32 + lane]; //~ sectors=16
  for (int i = threadIdx.x / 32; i < length; i += 4) {
    long page = pages[blockIdx.x * most + i / 16]; //~ sectors=1
    float4 key = cache[(page * 16 + i % 16) * 32 + lane]; //~ sectors=16
    float dot = query.x * key.x + query.y * key.y + query.z * key.z + query.w * key.w;
    for (int d = 16; d > 0; d /= 2)
      dot += __shfl_xor_sync(~0u, dot, d);
    if (lane == 0)
      scores[blockIdx.x * most * 16 + i] = dot; //~ sectors=1
  }
}

// warpsight: block=256
__global__ void gravity(float4 *pull, const float4 *bodies, int n) {
  extern __shared__ float4 others[];
  float4 self = bodies[blockIdx.x * blockDim.x + threadIdx.x], sum = {}; //~ sectors=16
  for (int start = 0; start < n; start += blockDim.x) {
    others[threadIdx.x] = bodies[start + threadIdx.x]; //~ ways=1 sectors=16
    __syncthreads();
    for (int j = 0; j < blockDim.x; j++) {
      float4 other = others[j]; //~ ways=1
      float x = other.x - self.x, y = other.y - self.y, z = other.z - self.z;
      float force = other.w * powf(x * x + y * y + z * z + self.w, -1.5f);
      sum.x += x * force, sum.y += y * force, sum.z += z * sinf(force);
    }
    __syncthreads();
  }
  pull[blockIdx.x * blockDim.x + threadIdx.x] = sum; //~ sectors=16
}

// warpsight: block=128
__global__ void sparse_rows(float *y, const int *starts, const int *columns, const float *values, const float *x, int rows) {
  int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
  if (row >= rows)
    return;
  float sum = 0;
  int start = starts[row], end = starts[row + 1]; //~ sectors=1
  for (int i = start + threadIdx.x % 32; i < end; i += 32)
    sum += values[i] * x[columns[i]];
  for (int d = 16; d > 0; d /= 2)
    sum += __shfl_down_sync(~0u, sum, d);
  if (threadIdx.x % 32 == 0)
    y[row] = sum; //~ sectors=1
}
