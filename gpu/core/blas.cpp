#include "gpu/core/blas.hpp"

#include <cublasLt.h>

#include <map>
#include <mutex>
#include <string>

namespace millwatch::gpu {
namespace {

void check_blas(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw DeviceError(std::string("cuBLAS: ") + cublasLtGetStatusString(status));
}

/// cuBLASLt takes the stream with each call, so hundreds of streams share their card's handle. The classic interface
/// would need a handle, and its workspace, for each.
cublasLtHandle_t shared_handle() {
  static std::mutex mutex;
  static std::map<int, cublasLtHandle_t> by_card;
  int card = 0;
  check(cudaGetDevice(&card), "find its card");
  const std::lock_guard lock(mutex);
  cublasLtHandle_t& handle = by_card[card];
  if (handle == nullptr) check_blas(cublasLtCreate(&handle));
  return handle;
}

cublasLtMatrixLayoutOpaque_t columns_of(cudaDataType type, int length, int count) {
  cublasLtMatrixLayoutOpaque_t layout{};
  check_blas(cublasLtMatrixLayoutInit(&layout, type, length, count, length));
  return layout;
}

}  // namespace

void dot_products(const Stream& stream, HalfVectors a, HalfVectors b, int length, float* out) {
  // cuBLAS reads columns, so this is out = transpose(B) A.
  cublasLtMatmulDescOpaque_t product{};
  check_blas(cublasLtMatmulDescInit(&product, CUBLAS_COMPUTE_32F, CUDA_R_32F));
  const cublasOperation_t transpose = CUBLAS_OP_T;
  check_blas(cublasLtMatmulDescSetAttribute(&product, CUBLASLT_MATMUL_DESC_TRANSA, &transpose, sizeof transpose));

  auto a_layout = columns_of(CUDA_R_16F, length, a.count);
  auto b_layout = columns_of(CUDA_R_16F, length, b.count);
  auto out_layout = columns_of(CUDA_R_32F, b.count, a.count);
  const float one = 1;
  const float zero = 0;
  check_blas(cublasLtMatmul(shared_handle(), &product, &one, b.values, &b_layout, a.values, &a_layout, &zero, out,
                            &out_layout, out, &out_layout, /*algo=*/nullptr, /*workspace=*/nullptr, 0, stream.get()));
}

}  // namespace millwatch::gpu
