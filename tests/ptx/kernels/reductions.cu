// Sums, softmax and normalisation.
#include <cuda_fp16.h>

// warpsight: block=256
__global__ void sum_halving(float *out, const float *in, unsigned n) {
  extern __shared__ float sums[];
  unsigned t = threadIdx.x, i = blockIdx.x * blockDim.x * 2 + t;
  sums[t] = (i < n ? in[i] : 0) + (i + blockDim.x < n ? in[i + blockDim.x] : 0); //~ ways=1 sectors=4
  __syncthreads();
  for (unsigned half = blockDim.x / 2; half > 32; half /= 2) {
    if (t < half)
      sums[t] += sums[t + half]; //~ ways=1
    __syncthreads();
  }
  if (t < 32) {
    volatile float *last = sums;
    for (int half = 32; half > 0; half /= 2)
      last[t] = last[t] + last[t + half]; //~ ways=1
  }
  if (t == 0)
    out[blockIdx.x] = sums[0]; //~ ways=1 sectors=1
}

struct Sum {
  __device__ float operator()(float a, float b) const { return a + b; }
};
struct Max {
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

template <class Op> __device__ float across_warp(float value, Op op) {
  for (int distance = 16; distance > 0; distance /= 2)
    value = op(value, __shfl_xor_sync(~0u, value, distance));
  return value;
}

template <class Op> __device__ __noinline__ float across_block(float value, float *scratch, float neutral, Op op) {
  int lane = threadIdx.x % warpSize, warp = threadIdx.x / warpSize;
  value = across_warp(value, op);
  __syncthreads();
  if (lane == 0)
    scratch[warp] = value; //~ ways=1
  __syncthreads();
  return across_warp(lane < blockDim.x / 32 ? scratch[lane] : neutral, op); //~ ways=1
}

// warpsight: block=512
__global__ void sum_striding(float *out, const float4 *in, size_t n) {
  __shared__ float scratch[32];
  float sum = 0;
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    float4 v = __ldg(in + i); //~ sectors=16
    sum += v.x + v.y + v.z + v.w;
  }
  sum = across_block(sum, scratch, 0, Sum());
  if (threadIdx.x == 0)
    atomicAdd(out, sum); //~ sectors=1
}

// An `int` counts to a wider bound.
// warpsight: block=32,8
__global__ void scale(float *data, long rows, long columns) {
  for (int y = blockIdx.y * blockDim.y + threadIdx.y; y < rows; y += gridDim.y * blockDim.y)
    for (int x = blockIdx.x * blockDim.x + threadIdx.x; x < columns; x += gridDim.x * blockDim.x)
      data[y * columns + x] *= 2;
}

// warpsight: block=256
__global__ void softmax(float *out, const float *in, int columns) {
  __shared__ float scratch[32];
  const float *row = in + (size_t)blockIdx.x * columns;
  float top = -INFINITY, total = 0;
  for (int i = threadIdx.x; i < columns; i += blockDim.x)
    top = fmaxf(top, row[i]);
  top = across_block(top, scratch, -INFINITY, Max());
  for (const float *p = row + threadIdx.x; p < row + columns; p += blockDim.x)
    total += __expf(*p - top);
  total = across_block(total, scratch, 0, Sum());
  for (int i = threadIdx.x; i < columns; i += blockDim.x)
    out[(size_t)blockIdx.x * columns + i] = expf(row[i] - top) / total;
}

// One thread for each row.
// warpsight: block=128
__global__ void softmax_by_rows(float *out, const float *in, int rows, int columns) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows)
    return;
  float total = 0;
  for (int i = 0; i < columns; i++)
    total += expf(in[row * columns + i]); //~ sectors=32 uncoalesced
  for (int i = 0; i < columns; i++)
    out[row * columns + i] = expf(in[row * columns + i]) / total; //~ sectors=32 uncoalesced
}

struct Normalisation {
  half2 *out;
  const half2 *in, *scale, *bias;
  int rows;
  float epsilon;
};

template <int PAIRS>
// warpsight: block=32,4
__global__ void layer_norm(Normalisation p) {
  int row = blockIdx.x * blockDim.y + threadIdx.y;
  if (row >= p.rows)
    return;
  float2 values[PAIRS];
  float squares = 0;
  for (int i = 0; i < PAIRS; i++) {
    values[i] = __half22float2(p.in[(row * PAIRS + i) * 32 + threadIdx.x]); //~ sectors=4
    squares += values[i].x * values[i].x + values[i].y * values[i].y;
  }
  float factor = rsqrtf(across_warp(squares, Sum()) / (PAIRS * 64) + p.epsilon);
  for (int i = 0; i < PAIRS; i++) {
    half2 v = __floats2half2_rn(values[i].x * factor, values[i].y * factor) * p.scale[i * 32 + threadIdx.x]; //~ sectors=4
    if (p.bias)
      v += p.bias[i * 32 + threadIdx.x]; //~ sectors=4
    p.out[(row * PAIRS + i) * 32 + threadIdx.x] = v; //~ sectors=4
  }
}
template __global__ void layer_norm<4>(Normalisation);
template __global__ void layer_norm<12>(Normalisation);
