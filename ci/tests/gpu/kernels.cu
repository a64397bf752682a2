// Launches that are right or wrong as their caller arranges.
#include <cuda_runtime.h>

struct View {
  long size;
  float* data;
};

template <class T>
__global__ void twice(T* x) {
  x[threadIdx.x] *= 2;
}

__global__ void twice_view(View view) { view.data[threadIdx.x] *= 2; }

__global__ void add_to(float* total, const float* term) { total[threadIdx.x] += term[threadIdx.x]; }

__global__ void allowed_by_flag(float* x) { x[threadIdx.x] = 0; }

extern "C" {

void by_flag(float* x) { allowed_by_flag<<<1, 4>>>(x); }

const char* choose(int device) { return cudaGetErrorString(cudaSetDevice(device)); }

int plain(float* x, cudaStream_t stream) {
  twice<<<1, 4, 0, stream>>>(x);
  return cudaGetLastError();
}

int in_structure(float* x) {
  twice_view<<<1, 4>>>(View{4, x});
  return cudaGetLastError();
}

int mixed(float* total, const float* term) {
  add_to<<<1, 4>>>(total, term);
  return cudaGetLastError();
}

int extended(float* x) {
  cudaLaunchConfig_t config = {1, 4};
  return cudaLaunchKernelEx(&config, twice<float>, x);
}

int cooperative(float* x) {
  void* arguments[] = {&x};
  return cudaLaunchCooperativeKernel(reinterpret_cast<void*>(twice<float>), 1, 4, arguments);
}

int enable_peer(int peer) {
  const int status = cudaDeviceEnablePeerAccess(peer, 0);
  cudaGetLastError();
  return status;
}

void* from_thread(void* x) {
  cudaSetDevice(0);
  twice<<<1, 4>>>(static_cast<float*>(x));  // The line with no Python above it.
  cudaDeviceSynchronize();
  return nullptr;
}
}
