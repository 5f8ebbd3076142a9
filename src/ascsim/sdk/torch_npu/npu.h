// torch_npu's C++ interface for extensions. Each of the vendor's headers is another name for this one.
#pragma once
#include <ATen/core/Tensor.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/StorageImpl.h>
#include <c10/core/StreamGuard.h>

#include <functional>
#include <string>

#include "acl/acl.h"

#define TORCH_NPU_API __attribute__((visibility("default")))
#define C10_NPU_API TORCH_NPU_API
#define NPU_CHECK_ERROR(call, ...) ::c10_npu::check_result(call, #call)

namespace torch_npu {

// Extensions cast a storage to their own copies of these two, so the members and their order are the vendor's.
struct NPUStorageDesc {
    struct use_byte_size_t {};
    c10::SmallVector<int64_t, 5> base_sizes_, base_strides_, storage_sizes_;
    int64_t base_offset_ = 0;
    use_byte_size_t base_dtype_;
    aclFormat origin_format_ = ACL_FORMAT_UNDEFINED, npu_format_ = ACL_FORMAT_ND;
    caffe2::TypeMeta data_type_ = caffe2::TypeMeta::Make<uint8_t>();
};

struct NPUStorageImpl : c10::StorageImpl {
    using StorageImpl::StorageImpl;
    NPUStorageDesc get_npu_desc() const { return npu_desc_; }
    NPUStorageDesc npu_desc_;
};

struct NPUBridge {
    static NPUStorageImpl* GetNpuStorageImpl(const at::Tensor& tensor) {
        return static_cast<NPUStorageImpl*>(tensor.storage().unsafeGetStorageImpl());
    }
    static NPUStorageDesc& GetNpuStorageImplDesc(const at::Tensor& tensor) {
        return GetNpuStorageImpl(tensor)->npu_desc_;
    }
};

namespace utils {
inline c10::DeviceType get_npu_device_type() { return c10::kPrivateUse1; }
inline bool is_npu(c10::Device device) { return device.is_privateuseone(); }
inline bool is_npu(const at::Tensor& tensor) { return tensor.defined() && is_npu(tensor.device()); }
inline bool is_npu(const at::TensorOptions& options) { return is_npu(options.device()); }
} // namespace utils

} // namespace torch_npu

namespace c10_npu {

TORCH_NPU_API void check_result(int result, const char* call);
TORCH_NPU_API c10::DeviceIndex device_count() noexcept;
TORCH_NPU_API c10::DeviceIndex current_device();
TORCH_NPU_API void set_device(c10::DeviceIndex device);
inline aclError GetDevice(int32_t* device) { return *device = current_device(), ACL_SUCCESS; }
inline aclError SetDevice(c10::DeviceIndex device) { return set_device(device), ACL_SUCCESS; }
inline bool npuSynchronizeDevice(bool = true) { return NPU_CHECK_ERROR(aclrtSynchronizeDevice()), true; }
inline void device_synchronize() { npuSynchronizeDevice(); }

class TORCH_NPU_API NPUStream {
public:
    explicit NPUStream(c10::Stream stream) : stream_(stream) {}
    // The argument is about the vendor's queue of host tasks. Here those run at once.
    aclrtStream stream(bool = true) const;
    operator aclrtStream() const { return stream(); }
    operator c10::Stream() const { return stream_; }
    c10::Stream unwrap() const { return stream_; }
    c10::Device device() const { return stream_.device(); }
    c10::DeviceIndex device_index() const { return stream_.device_index(); }
    c10::DeviceType device_type() const { return stream_.device_type(); }
    c10::StreamId id() const { return stream_.id(); }
    bool query() const { return stream_.query(); }
    void synchronize() const { stream_.synchronize(); }
    bool operator==(const NPUStream& other) const { return stream_ == other.stream_; }
    bool operator!=(const NPUStream& other) const { return stream_ != other.stream_; }

private:
    c10::Stream stream_;
};

TORCH_NPU_API NPUStream getCurrentNPUStream(c10::DeviceIndex device = -1);
TORCH_NPU_API NPUStream getDefaultNPUStream(c10::DeviceIndex device = -1);
TORCH_NPU_API NPUStream getNPUStreamFromPool(c10::DeviceIndex device = -1);
inline NPUStream getStreamFromPool(bool = false, c10::DeviceIndex device = -1) { return getNPUStreamFromPool(device); }
TORCH_NPU_API void setCurrentNPUStream(NPUStream stream);

struct NPUGuard : c10::DeviceGuard {
    using DeviceGuard::DeviceGuard;
    explicit NPUGuard(c10::DeviceIndex index) : DeviceGuard({c10::kPrivateUse1, index}) {}
    void set_device(c10::Device device) { reset_device(device); }
};
struct OptionalNPUGuard : c10::OptionalDeviceGuard {
    using OptionalDeviceGuard::OptionalDeviceGuard;
    explicit OptionalNPUGuard(c10::DeviceIndex index) : OptionalDeviceGuard(c10::Device(c10::kPrivateUse1, index)) {}
    void set_device(c10::Device device) { reset_device(device); }
    void set_index(c10::DeviceIndex index) { reset_device({c10::kPrivateUse1, index}); }
};
using NPUStreamGuard = c10::StreamGuard;
using OptionalNPUStreamGuard = c10::OptionalStreamGuard;

namespace NPUCachingAllocator {
TORCH_NPU_API c10::Allocator* get();
TORCH_NPU_API void recordStream(const c10::DataPtr& data, NPUStream stream);
} // namespace NPUCachingAllocator

} // namespace c10_npu

namespace at_npu::key {
constexpr c10::DeviceType NativeDeviceType = c10::kPrivateUse1;
}

namespace at_npu::native {

using PROC_FUNC = std::function<int()>;

class OpCommand {
public:
    OpCommand& Name(const std::string& name) { return name_ = name, *this; }
    OpCommand& SetCustomHandler(PROC_FUNC handler) { return handler_ = std::move(handler), *this; }
    OpCommand& Sync() { return waits_ = true, *this; }
    void Run() { RunOpApi(name_, handler_, waits_); }

    static void RunOpApi(const std::string& name, PROC_FUNC handler, bool waits = false) {
        if (!handler) ::ascsim::unsupported(("OpCommand " + name + " with no custom handler").c_str());
        c10_npu::check_result(handler ? handler() : ACL_ERROR_API_NOT_SUPPORT, name.c_str());
        if (waits) c10_npu::getCurrentNPUStream().synchronize();
    }
    static void RunOpApiV2(const std::string& name, const PROC_FUNC& handler, bool waits = false) {
        RunOpApi(name, handler, waits);
    }

private:
    std::string name_;
    PROC_FUNC handler_;
    bool waits_ = false;
};

TORCH_NPU_API at::Tensor from_blob(void* data, at::IntArrayRef sizes, at::IntArrayRef strides, int64_t offset,
                                   std::function<void(void*)> deleter, const at::TensorOptions& options = {},
                                   std::optional<c10::Device> device = {});
inline at::Tensor from_blob(void* data, at::IntArrayRef sizes, at::IntArrayRef strides, int64_t offset,
                            const at::TensorOptions& options = {}, std::optional<c10::Device> device = {}) {
    return from_blob(data, sizes, strides, offset, nullptr, options, device);
}
inline at::Tensor from_blob(void* data, at::IntArrayRef sizes, at::IntArrayRef strides,
                            const at::TensorOptions& options = {}, std::optional<c10::Device> device = {}) {
    return from_blob(data, sizes, strides, 0, nullptr, options, device);
}
inline at::Tensor from_blob(void* data, at::IntArrayRef sizes, const at::TensorOptions& options = {},
                            std::optional<c10::Device> device = {}) {
    return from_blob(data, sizes, {}, 0, nullptr, options, device);
}

TORCH_NPU_API at::Tensor npu_format_cast(const at::Tensor& tensor, int64_t format);
inline int64_t get_npu_format(const at::Tensor& tensor) {
    return torch_npu::NPUBridge::GetNpuStorageImplDesc(tensor).npu_format_;
}
inline std::vector<int64_t> get_npu_storage_sizes(const at::Tensor& tensor) {
    const auto& sizes = torch_npu::NPUBridge::GetNpuStorageImplDesc(tensor).storage_sizes_;
    return {sizes.begin(), sizes.end()};
}

struct TORCH_NPU_API OpPreparation {
    static at::Tensor apply_tensor_without_format(at::IntArrayRef sizes, const at::TensorOptions& options);
    static at::Tensor apply_tensor_without_format(const at::Tensor& like, at::IntArrayRef sizes) {
        return apply_tensor_without_format(sizes, like.options());
    }
    static at::Tensor apply_tensor_without_format(const at::Tensor& like) {
        return apply_tensor_without_format(like, like.sizes());
    }
};

} // namespace at_npu::native

// The vendor's headers leak these, and extensions lean on that.
using std::string, std::vector;
