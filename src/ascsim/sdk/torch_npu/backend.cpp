// The part of the `npu` device that torch takes only from C++. The state and the rules are in compat/torch_npu/.
#include <ATen/CPUGeneratorImpl.h>
#include <ATen/EmptyTensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <ATen/ops/resize_native.h>
#include <c10/core/Event.h>
#include <c10/util/strides.h>
#include <torch/library.h>

#include <mutex>

#include "ascsim/npu.h"

#define IN_PYTHON(function, ...) ::ascsim::call_host("compat.torch_npu." function, ##__VA_ARGS__)

namespace {

using c10::Device, c10::DeviceIndex, c10::Stream;
using torch_npu::NPUStorageDesc, torch_npu::NPUStorageImpl;
constexpr c10::DeviceType NPU = c10::kPrivateUse1;

Device resolved(DeviceIndex index) { return {NPU, index < 0 ? c10_npu::current_device() : index}; }
Stream stream_of(Device device, int64_t id) { return Stream(Stream::UNSAFE, device, id); }
aclrtStream handle_of(const Stream& stream) { return c10_npu::NPUStream(stream).stream(); }

// A tensor can die at any moment, in a launch or after Python has ended, so Python asks for the dead when it suits.
std::mutex dead_lock;
std::vector<void*>& dead = *new std::vector<void*>;
void bury(void* data) {
    const std::lock_guard lock(dead_lock);
    if (data) dead.push_back(data);
}

template <bool is_pinned> struct Allocator : c10::Allocator {
    c10::DataPtr allocate(size_t size) override {
        void* data = size ? (void*)IN_PYTHON("memory:allocate", size, is_pinned) : nullptr;
        TORCH_CHECK_WITH(OutOfMemoryError, data || !size, "NPU out of memory. Tried to allocate ", size, " bytes.");
        return {data, data, bury, is_pinned ? Device(c10::kCPU) : resolved(-1)};
    }
    c10::DeleterFnPtr raw_deleter() const override { return bury; }
    void copy_data(void* dst, const void* src, size_t size) const override {
        if (size) IN_PYTHON("memory:copy_storage", dst, src, size);
    }
};
Allocator<false> allocator;
Allocator<true> pinned_allocator;

struct Guard : c10::impl::DeviceGuardImplInterface {
    c10::DeviceType type() const override { return NPU; }
    DeviceIndex deviceCount() const noexcept override { return c10_npu::device_count(); }
    Device getDevice() const override { return resolved(-1); }
    void setDevice(Device device) const override { c10_npu::set_device(device.index()); }
    void uncheckedSetDevice(Device device) const noexcept override { IN_PYTHON("streams:npu_choose", device.index()); }
    Device exchangeDevice(Device device) const override {
        const Device before = getDevice();
        if (device != before) setDevice(device);
        return before;
    }

    Stream getStream(Device device) const noexcept override { return c10_npu::getCurrentNPUStream(device.index()); }
    Stream getDefaultStream(Device device) const override { return c10_npu::getDefaultNPUStream(device.index()); }
    Stream getNewStream(Device device, int) const override { return c10_npu::getNPUStreamFromPool(device.index()); }
    Stream getStreamFromGlobalPool(Device device, bool) const override { return getNewStream(device, 0); }
    Stream exchangeStream(Stream stream) const noexcept override {
        const Stream before = getStream(stream.device());
        return c10_npu::setCurrentNPUStream(c10_npu::NPUStream(stream)), before;
    }
    bool queryStream(const Stream& stream) const override { return synchronizeStream(stream), true; }
    void synchronizeStream(const Stream& stream) const override {
        NPU_CHECK_ERROR(aclrtSynchronizeStream(handle_of(stream)));
    }
    void synchronizeDevice(DeviceIndex index) const override {
        const c10::DeviceGuard guard(resolved(index));
        c10_npu::npuSynchronizeDevice();
    }
    void recordDataPtrOnStream(const c10::DataPtr& data, const Stream& stream) const override {
        c10_npu::NPUCachingAllocator::recordStream(data, c10_npu::NPUStream(stream));
    }

    void record(void** event, const Stream& stream, DeviceIndex, c10::EventFlag) const override {
        const c10::DeviceGuard guard(stream.device());
        if (!*event) NPU_CHECK_ERROR(aclrtCreateEventExWithFlag(event, ACL_EVENT_SYNC | ACL_EVENT_TIME_LINE));
        NPU_CHECK_ERROR(aclrtRecordEvent(*event, handle_of(stream)));
    }
    void block(void* event, const Stream& stream) const override {
        const c10::DeviceGuard guard(stream.device());
        if (event) NPU_CHECK_ERROR(aclrtStreamWaitEvent(handle_of(stream), event));
    }
    bool queryEvent(void* event) const override { return synchronizeEvent(event), true; }
    void synchronizeEvent(void* event) const override {
        if (event) NPU_CHECK_ERROR(aclrtSynchronizeEvent(event));
    }
    double elapsedTime(void* start, void* end, DeviceIndex) const override {
        float milliseconds;
        return NPU_CHECK_ERROR(aclrtEventElapsedTime(&milliseconds, start, end)), milliseconds;
    }
    void destroyEvent(void* event, DeviceIndex) const noexcept override { bury(event); }
};
C10_REGISTER_GUARD_IMPL(PrivateUse1, Guard);

// It only holds a state, which the CPU's generator borrows.
struct Generator : at::CPUGeneratorImpl {
    explicit Generator(DeviceIndex index) {
        device_ = {NPU, index}, key_set_ = c10::DispatchKeySet(c10::DispatchKey::PrivateUse1);
    }
};

void resize_storage(const c10::Storage& storage, size_t size) {
    TORCH_CHECK(storage.resizable(), "Trying to resize storage that is not resizable");
    const c10::DeviceGuard guard(storage.device());
    c10::DataPtr data = allocator.allocate(size);
    allocator.copy_data(data.get(), storage.data(), std::min(size, storage.nbytes()));
    storage.set_data_ptr_noswap(std::move(data)), storage.set_nbytes(size);
}

struct Hooks : at::PrivateUse1HooksInterface {
    bool isBuilt() const override { return true; }
    bool isAvailable() const override { return true; }
    bool hasPrimaryContext(DeviceIndex) const override { return true; }
    at::Generator getNewGenerator(DeviceIndex index) const override { return at::make_generator<Generator>(index); }
    Device getDeviceFromPtr(void* data) const override { return resolved(IN_PYTHON("memory:device_of", data)); }
    bool isPinnedPtr(const void* data) const override { return IN_PYTHON("memory:is_pinned", data); }
    at::Allocator* getPinnedMemoryAllocator() const override { return &pinned_allocator; }
    void resizePrivateUse1Bytes(const c10::Storage& storage, size_t size) const override {
        resize_storage(storage, size);
    }
};

c10::intrusive_ptr<c10::StorageImpl> make_storage(c10::StorageImpl::use_byte_size_t in_bytes, c10::SymInt size,
                                                  c10::DataPtr data, c10::Allocator* source, bool is_resizable) {
    if (!data && source) data = source->allocate(size.expect_int());
    return c10::make_intrusive<NPUStorageImpl>(in_bytes, size, std::move(data), source, is_resizable);
}

const bool is_registered = (c10::SetAllocator(NPU, &allocator), c10::SetStorageImplCreate(NPU, make_storage),
                            at::RegisterPrivateUse1HooksInterface(new Hooks), true);

void describe_plain(const at::Tensor& tensor) {
    NPUStorageDesc& desc = torch_npu::NPUBridge::GetNpuStorageImplDesc(tensor);
    desc.storage_sizes_ = desc.base_sizes_ = tensor.sizes(), desc.base_strides_ = tensor.strides();
    desc.origin_format_ = tensor.dim() == 4 ? ACL_FORMAT_NCHW : tensor.dim() == 5 ? ACL_FORMAT_NCDHW : ACL_FORMAT_ND;
    desc.npu_format_ = desc.origin_format_, desc.data_type_ = tensor.dtype();
}

at::Tensor tensor_on(c10::DataPtr data, size_t size, at::IntArrayRef sizes, at::IntArrayRef strides, int64_t offset,
                     caffe2::TypeMeta dtype) {
    const bool is_ours = data.get_deleter() == bury;
    c10::Storage storage(make_storage({}, size, std::move(data), is_ours ? &allocator : nullptr, is_ours));
    at::Tensor tensor = at::detail::make_tensor<c10::TensorImpl>(
        std::move(storage), c10::DispatchKeySet(c10::DispatchKey::PrivateUse1), dtype);
    tensor.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, strides, offset);
    return describe_plain(tensor), tensor;
}

at::Tensor empty_strided(at::IntArrayRef sizes, at::IntArrayRef strides, std::optional<at::ScalarType> type,
                         std::optional<at::Layout>, std::optional<Device> device, std::optional<bool> is_pinned) {
    TORCH_CHECK(!is_pinned.value_or(false), "Only dense CPU tensors can be pinned");
    at::detail::check_size_nonnegative(sizes);
    const c10::DeviceGuard guard(device.value_or(NPU));
    const caffe2::TypeMeta dtype = c10::scalarTypeToTypeMeta(c10::dtype_or_default(type));
    const size_t size = at::detail::computeStorageNbytes(sizes, strides, dtype.itemsize());
    return tensor_on(allocator.allocate(size), size, sizes, strides, 0, dtype);
}

at::Tensor empty(at::IntArrayRef sizes, std::optional<at::ScalarType> type, std::optional<at::Layout> layout,
                 std::optional<Device> device, std::optional<bool> is_pinned, std::optional<at::MemoryFormat> format) {
    at::Tensor tensor = empty_strided(sizes, c10::contiguous_strides(sizes), type, layout, device, is_pinned);
    if (format) tensor.unsafeGetTensorImpl()->empty_tensor_restride(*format);
    return tensor;
}

const at::Tensor& resize(const at::Tensor& tensor, at::IntArrayRef sizes, std::optional<at::MemoryFormat> format) {
    const size_t size = at::detail::computeStorageNbytesContiguous(sizes, tensor.itemsize(), tensor.storage_offset());
    const bool grows = size > tensor.storage().nbytes() && sizes != tensor.sizes() && c10::multiply_integers(sizes);
    if (grows) resize_storage(tensor.storage(), size);
    at::native::resize_(tensor, sizes, format);
    if (grows) describe_plain(tensor);
    return tensor;
}

// For what changes only a tensor's description.
void as_on_the_cpu(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
    op.callBoxedForDispatchKey(c10::DispatchKey::CPU, *stack);
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
    library.impl("empty.memory_format", empty).impl("empty_strided", empty_strided).impl("resize_", resize);
    library.impl("record_stream", [](at::Tensor& tensor, Stream stream) {
        Guard().recordDataPtrOnStream(tensor.storage().data_ptr(), stream);
    });
    for (const char* name :
         {"as_strided", "view", "_reshape_alias", "unfold", "view_as_real", "view_as_complex", "is_set_to",
          "set_.source_Tensor", "set_.source_Storage", "set_.source_Storage_storage_offset"})
        library.impl(name, torch::CppFunction::makeFromBoxedFunction<as_on_the_cpu>());
}

NPUStorageDesc& desc_of(const at::Tensor& tensor) {
    auto* storage = dynamic_cast<NPUStorageImpl*>(tensor.storage().unsafeGetStorageImpl());
    TORCH_CHECK(storage, "the tensor is not on the npu, or its storage was not made by torch_npu");
    return storage->npu_desc_;
}

TORCH_LIBRARY_FRAGMENT(npu, library) {
    library.def("get_npu_format", [](const at::Tensor& tensor) { return int64_t(desc_of(tensor).npu_format_); });
    // The shape for which the storage was laid out, and then the size of an element.
    library.def("_base_of", [](const at::Tensor& tensor) {
        std::vector<int64_t> base(desc_of(tensor).base_sizes_.begin(), desc_of(tensor).base_sizes_.end());
        return base.push_back(desc_of(tensor).data_type_.itemsize()), base;
    });
    library.def("_set_format", [](const at::Tensor& tensor, int64_t format, at::IntArrayRef stored) {
        describe_plain(tensor);
        desc_of(tensor).npu_format_ = aclFormat(format), desc_of(tensor).storage_sizes_ = stored;
    });
    library.def("_stored_bytes", [](const at::Tensor& tensor) {
        const auto keep = [storage = tensor.storage()](void*) {};
        return at_npu::native::from_blob(tensor.storage().mutable_data(), {int64_t(tensor.storage().nbytes())}, {1}, 0,
                                         keep, at::kByte, tensor.device());
    });
}

} // namespace

// Null once there are no more.
extern "C" TORCH_NPU_API void* ascsim_npu_take_dead() {
    const std::lock_guard lock(dead_lock);
    void* const last = dead.empty() ? nullptr : dead.back();
    if (last) dead.pop_back();
    return last;
}

namespace c10_npu {

void check_result(int result, const char* call) {
    const char* detail = result ? aclGetRecentErrMsg() : nullptr;
    TORCH_CHECK(!result, "NPU function error: ", call, ", error code is ", result, ". ", detail ? detail : "");
}

DeviceIndex device_count() noexcept { return IN_PYTHON("streams:npu_count"); }
DeviceIndex current_device() { return IN_PYTHON("streams:npu_device"); }
void set_device(DeviceIndex device) {
    TORCH_CHECK(!IN_PYTHON("streams:npu_choose", device), "NPU function error: there is no device ", int(device));
}

aclrtStream NPUStream::stream(bool) const { return aclrtStream(IN_PYTHON("streams:handle_of", device_index(), id())); }
NPUStream getDefaultNPUStream(DeviceIndex index) { return NPUStream(stream_of(resolved(index), 0)); }
NPUStream getCurrentNPUStream(DeviceIndex index) {
    const Device device = resolved(index);
    return NPUStream(stream_of(device, IN_PYTHON("streams:npu_stream", device.index())));
}
NPUStream getNPUStreamFromPool(DeviceIndex index) {
    const c10::DeviceGuard guard(resolved(index));
    return NPUStream(stream_of(guard.current_device(), IN_PYTHON("streams:next_of_pool")));
}
void setCurrentNPUStream(NPUStream stream) { IN_PYTHON("streams:npu_set_stream", stream.device_index(), stream.id()); }

c10::Allocator* NPUCachingAllocator::get() { return &allocator; }
void NPUCachingAllocator::recordStream(const c10::DataPtr& data, NPUStream) {
    IN_PYTHON("memory:record_stream", data.get());
}

} // namespace c10_npu

namespace at_npu::native {

at::Tensor from_blob(void* data, at::IntArrayRef sizes, at::IntArrayRef strides, int64_t offset,
                     std::function<void(void*)> deleter, const at::TensorOptions& options,
                     std::optional<Device> device) {
    const c10::DimVector steps =
        strides.size() == sizes.size() ? c10::DimVector(strides) : c10::contiguous_strides(sizes);
    const Device place = device ? resolved(device->index()) : Hooks().getDeviceFromPtr(data);
    c10::DataPtr pointer =
        deleter ? c10::InefficientStdFunctionContext::makeDataPtr(data, deleter, place) : c10::DataPtr(data, place);
    const size_t size = at::detail::computeStorageNbytes(sizes, steps, options.dtype().itemsize(), offset);
    return tensor_on(std::move(pointer), size, sizes, steps, offset, options.dtype());
}

at::Tensor npu_format_cast(const at::Tensor& tensor, int64_t format) {
    torch::jit::Stack stack{tensor, format};
    c10::Dispatcher::singleton().findSchemaOrThrow("npu::npu_format_cast", "").callBoxed(stack);
    return stack[0].toTensor();
}

at::Tensor OpPreparation::apply_tensor_without_format(at::IntArrayRef sizes, const at::TensorOptions& options) {
    return empty(sizes, options.dtype().toScalarType(), {}, options.device(), {}, {});
}

} // namespace at_npu::native
