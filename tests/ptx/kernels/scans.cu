// Prefix sums, sorting, compaction and histograms.

// The pointers swap between two arrays.
// warpsight: block=256
__global__ void scan_doubling(int *out, const int *in) {
  __shared__ int ping[256], pong[256];
  int t = threadIdx.x, *from = ping, *to = pong;
  from[t] = in[blockIdx.x * 256 + t]; //~ ways=1 sectors=4
  __syncthreads();
  for (int distance = 1; distance < blockDim.x; distance *= 2) {
    to[t] = t >= distance ? from[t] + from[t - distance] : from[t]; //~ ways=1
    __syncthreads();
    int *spare = from;
    from = to, to = spare;
  }
  out[blockIdx.x * 256 + t] = from[t]; //~ ways=1 sectors=4
}

// Up and down a tree of 512 leaves. At the level where 16 lanes are 128 bytes apart, all meet.
// warpsight: block=256
__global__ void scan_tree(float *out, const float *in) {
  __shared__ float tree[512];
  int t = threadIdx.x, step = 1;
  for (int i = t; i < 512; i += 256)
    tree[i] = in[blockIdx.x * 512 + i]; //~ ways=1 sectors=4
  for (int active = 256; active > 0; active /= 2, step *= 2) {
    __syncthreads();
    if (t < active)
      tree[step * (2 * t + 2) - 1] += tree[step * (2 * t + 1) - 1]; //~ ways=16 bank-conflict
  }
  if (t == 0)
    tree[511] = 0; //~ ways=1
  for (int active = 1; active < 512; active *= 2) {
    step /= 2;
    __syncthreads();
    if (t < active) {
      float *left = &tree[step * (2 * t + 1) - 1], *right = left + step, old = *left; //~ ways=16 bank-conflict
      *left = *right, *right += old; //~ ways=16 bank-conflict
    }
  }
  __syncthreads();
  for (int i = t; i < 512; i += 256)
    out[blockIdx.x * 512 + i] = tree[i]; //~ ways=1 sectors=4
}

// warpsight: block=1024
__global__ void scan_warps(int *data, int n) {
  __shared__ int totals[32];
  int i = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x & 31;
  int warp = __shfl_sync(~0u, threadIdx.x >> 5, 0);
  auto scan = [lane](int value) {
    for (int distance = 1; distance < 32; distance *= 2) {
      int lower = __shfl_up_sync(~0u, value, distance);
      value += lane >= distance ? lower : 0;
    }
    return value;
  };
  int value = scan(i < n ? data[i] : 0); //~ sectors=4
  if (lane == 31)
    totals[warp] = value; //~ ways=1
  __syncthreads();
  if (warp == 0)
    totals[lane] = scan(totals[lane]); //~ ways=1
  __syncthreads();
  if (i < n)
    data[i] = value + (warp > 0 ? totals[warp - 1] : 0); //~ ways=1 sectors=4
}

// warpsight: block=512
__global__ void bitonic_sort(unsigned *keys) {
  __shared__ unsigned s[512];
  unsigned t = threadIdx.x;
  s[t] = keys[blockIdx.x * 512 + t]; //~ ways=1 sectors=4
  __syncthreads();
  for (unsigned size = 2; size <= blockDim.x; size *= 2)
    for (unsigned distance = size / 2; distance > 0; distance /= 2) {
      unsigned other = t ^ distance;
      if (other > t) {
        unsigned a = s[t], b = s[other]; //~ ways=1
        if ((a > b) == ((t & size) == 0))
          s[t] = b, s[other] = a; //~ ways=1
      }
      __syncthreads();
    }
  keys[blockIdx.x * 512 + t] = s[t]; //~ ways=1 sectors=4
}

// warpsight: block=256
__global__ void compact(int *out, int *count, const int *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x % 32;
  if (i >= n)
    return;
  int value = in[i], start = 0; //~ sectors=4
  unsigned active = __activemask(), keep = __ballot_sync(active, value > 0);
  if (lane == __ffs(active) - 1)
    start = atomicAdd(count, __popc(keep)); //~ sectors=1
  start = __shfl_sync(active, start, __ffs(active) - 1);
  if (value > 0)
    out[start + __popc(keep & ((1u << lane) - 1))] = value;
}

// warpsight: block=256
__global__ void histogram(unsigned *bins, const unsigned char *bytes, int n) {
  __shared__ unsigned local[256];
  for (int i = threadIdx.x; i < 256; i += blockDim.x)
    local[i] = 0; //~ ways=1
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    unsigned char byte = bytes[i]; //~ sectors=1
    atomicAdd(&local[byte], 1); //~ certainty=unknown
  }
  __syncthreads();
  for (int i = threadIdx.x; i < 256; i += blockDim.x)
    atomicAdd(&bins[i], local[i]); //~ ways=1 sectors=4
}
