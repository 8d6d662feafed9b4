// Kernels with true faults.

// warpsight: block=256
__global__ void barrier_in_branch(float *data) {
  __shared__ float s[256];
  s[threadIdx.x] = data[threadIdx.x]; //~ ways=1 sectors=4
  if (threadIdx.x < 48)
    __syncthreads(); //~ divergent-barrier
  data[threadIdx.x] = s[255 - threadIdx.x]; //~ ways=1 sectors=4
}

// warpsight: block=256
__global__ void past_the_end(float *data) {
  __shared__ float s[256];
  s[threadIdx.x] = data[threadIdx.x]; //~ ways=1 sectors=4
  __syncthreads();
  data[threadIdx.x] = s[threadIdx.x + 1]; //~ ways=1 out-of-bounds
}

// warpsight: block=64
__global__ void last_one_wins(unsigned *owner) {
  owner[threadIdx.x / 2] = threadIdx.x; //~ sectors=2 same-address-store
}
