// Stencils, convolutions and changes of layout.

__constant__ float weights[7][7];

// warpsight: block=32,8
__global__ void convolve(float *out, const float *in, int width, int height) {
  __shared__ float tile[14][38];
  int left = blockIdx.x * 32, top = blockIdx.y * 8;
  for (int y = threadIdx.y; y < 14; y += blockDim.y)
    for (int x = threadIdx.x; x < 38; x += blockDim.x) {
      int row = min(max(top + y - 3, 0), height - 1), column = min(max(left + x - 3, 0), width - 1);
      tile[y][x] = in[row * width + column]; //~ ways=1 sectors=5
    }
  __syncthreads();
  if (left + threadIdx.x >= width || top + threadIdx.y >= height)
    return;
  float sum = 0;
  for (int y = 0; y < 7; y++)
    for (int x = 0; x < 7; x++)
      sum += weights[y][x] * tile[threadIdx.y + y][threadIdx.x + x]; //~ ways=1
  out[(top + threadIdx.y) * width + left + threadIdx.x] = sum; //~ sectors=4
}

// A warp is two rows of 16, which are 18 words apart. Threads on the border leave early.
// warpsight: block=16,16
__global__ void diffuse(float *out, const float *in, int nx, int ny, int nz) {
  __shared__ float plane[18][18];
  int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
  int tx = threadIdx.x + 1, ty = threadIdx.y + 1;
  if (x >= nx || y >= ny)
    return;
  for (int z = 1; z < nz - 1; z++) {
    size_t i = ((size_t)z * ny + y) * nx + x;
    plane[ty][tx] = in[i]; //~ ways=2 sectors=4 bank-conflict
    __syncthreads();
    float around = plane[ty - 1][tx] + plane[ty + 1][tx] + plane[ty][tx - 1] + plane[ty][tx + 1]; //~ ways=2 bank-conflict
    out[i] = (around + in[i - (size_t)nx * ny] + in[i + (size_t)nx * ny]) / 6; //~ sectors=4
    __syncthreads();
  }
}

// warpsight: block=256
__global__ void smooth(double *out, const double *in) {
  __shared__ double line[256 + 8];
  int i = blockIdx.x * 256 + threadIdx.x, t = threadIdx.x + 4;
  line[t] = in[i]; //~ ways=1 sectors=8
  if (threadIdx.x < 4)
    line[t - 4] = in[i - 4], line[t + 256] = in[i + 256]; //~ ways=1 sectors=1
  __syncthreads();
  double sum = 0;
  for (int d = -4; d <= 4; d++)
    sum += line[t + d]; //~ ways=1 wavefronts=2
  out[i] = sum / 9; //~ sectors=8
}

template <class T> struct Matrix {
  T *data;
  int rows, columns;
  __device__ T &operator()(int row, int column) const { return data[(long long)row * columns + column]; }
};

// warpsight: block=32,8
__global__ void transpose_padded(Matrix<float> out, Matrix<const float> in) {
  __shared__ float tile[32][33];
  for (int y = threadIdx.y; y < 32; y += 8)
    if (blockIdx.y * 32 + y < in.rows && blockIdx.x * 32 + threadIdx.x < in.columns)
      tile[y][threadIdx.x] = in(blockIdx.y * 32 + y, blockIdx.x * 32 + threadIdx.x); //~ ways=1 sectors=4
  __syncthreads();
  for (int y = threadIdx.y; y < 32; y += 8)
    if (blockIdx.x * 32 + y < out.rows && blockIdx.y * 32 + threadIdx.x < out.columns)
      out(blockIdx.x * 32 + y, blockIdx.y * 32 + threadIdx.x) = tile[threadIdx.x][y]; //~ ways=1 sectors=4
}

// warpsight: block=256
__global__ void to_channels_last(float *out, const float *in, int channels, int height, int width, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  int channel = i % channels, x = i / channels % width, y = i / channels / width % height;
  float value = in[(channel * height + y) * width + x]; //~ sectors=32 uncoalesced
  out[i] = value; //~ sectors=4
}

// warpsight: block=32,8
__global__ void halve_image(unsigned char *grey, const uchar4 *pixels, int width) {
  int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
  const unsigned *words = (const unsigned *)pixels;
  unsigned p = words[int(y * 2.0f) * 2 * width + int(x * 2.0f)]; //~ sectors=8 uncoalesced
  grey[y * width + x] = __byte_perm(p, 0, 0x4441); //~ sectors=1
}
