// LocalTensor and GlobalTensor, and how they become an instruction's operands.
#pragma once
#include "ascsim/kernel.h"
#include "ascsim/machine.h"

namespace ascsim {

template <class T> constexpr int element_bits = DTYPE_BITS[int(dtype_of<T>)];

template <class T> ASCSIM_HELPER int64_t bits(const T& value) {
    int64_t word = 0;
    __builtin_memcpy(&word, &value, sizeof value);
    return word;
}

template <class T> ASCSIM_HELPER T from_bits(int64_t word) {
    std::remove_cv_t<T> value;
    __builtin_memcpy(static_cast<void*>(&value), &word, sizeof value);
    return value;
}

struct Answer {
    int64_t result, words[8];
};

// Issues an instruction that has no operands.
template <class... Params> ASCSIM_HELPER Answer control(Op op, Params... params) {
    Answer answer{0, {(int64_t)params...}};
    answer.result = api().issue(op, nullptr, answer.words);
    return answer;
}

// The low 32 bits of a UB pointer are its address on the chip.
template <class T> Operand at(uint64_t address) { return {uint32_t(address), 0, 0, Memory::UB, dtype_of<T>}; }
template <class T> Operand global_operand(const T* pointer) {
    return {uint64_t(pointer), 0, 0, Memory::GM, dtype_of<T>};
}
inline Operand unsynced(Operand operand) { return operand.buffer |= UNSYNCED, operand; }
// `mode` is the C API's, in which those from 4 on keep nothing in L2.
template <class Mode> Operand with_l2_mode(Operand operand, Mode mode) {
    return operand.lease = int(mode) >= 4 ? BYPASS_L2 : 0, operand;
}
template <class T> Operand pointer_operand(const T* pointer) {
    const uint64_t offset = uint64_t(pointer) - core().base, window = offset / MEMORY_WINDOW + int(Memory::UB);
    return window < int(Memory::NONE) ? Operand{offset % MEMORY_WINDOW, 0, 0, Memory(window), dtype_of<T>}
                                      : global_operand(pointer);
}

} // namespace ascsim

namespace AscendC {

template <class T> class GlobalTensor;

struct ShapeInfo {
    ASCSIM_MEMBERS_ShapeRecord;

    ASCSIM_HELPER ShapeInfo() = default;
    ShapeInfo(uint8_t dims, const uint32_t sizes[], uint8_t originalDims, const uint32_t originalSizes[],
              DataFormat format)
        : shapeDim(dims < 8 ? dims : 8), originalShapeDim(originalDims < 8 ? originalDims : 8), dataFormat(format) {
        for (int i = 0; i < shapeDim; ++i) shape[i] = sizes[i];
        for (int i = 0; i < originalShapeDim; ++i) originalShape[i] = originalSizes[i];
    }
    ShapeInfo(uint8_t dims, const uint32_t sizes[], DataFormat format = DataFormat::ND)
        : ShapeInfo(dims, sizes, dims, sizes, format) {}
};

inline uint64_t GetShapeSize(const ShapeInfo& info) {
    uint64_t size = 1;
    for (int i = 0; i < info.shapeDim; ++i) size *= info.shape[i];
    return size;
}

} // namespace AscendC

namespace ascsim {

// What a tensor is apart from its element type. `length` is in bytes.
struct View {
    ASCSIM_MEMBERS_View;
};

// A macro, since nothing is inlined into a function that is not instrumented. The rotation makes a misaligned offset
// huge.
#define ASCSIM_IF_IN_WINDOW(stores)                                                                                    \
    constexpr int shift = __builtin_ctz(sizeof(T));                                                                    \
    const uint64_t key = ((const uint64_t*)&view_.place)[1];                                                           \
    Window& window = (*windows)[stores][key % 8];                                                                      \
    const uint64_t offset = view_.place.address + index * sizeof(T) - window.start;                                    \
    char* const place = window.memory + offset;                                                                        \
    if (__builtin_expect(element_bits<T> == 8 << shift && window.key == key &&                                         \
                             (offset >> shift | offset << (-shift & 63)) < window.length >> shift,                     \
                         1))

template <class T, template <class> class Tensor> class TensorOf {
public:
    using PrimType = T;
    union {
        View view_{};
        __gm__ Plain<T>* address_; // a GlobalTensor's
    };

    // At -O1 nothing else keeps these two from straddling the host's instruction fetches.
    ASCSIM_API __attribute__((aligned(64))) T GetValue(uint64_t index) const {
        if constexpr (std::is_same_v<Tensor<T>, AscendC::GlobalTensor<T>> && element_bits<T> == 8 * sizeof(T) &&
                      sizeof(T) <= 8) {
            const uint64_t address = view_.place.address + index * sizeof(T);
            if (known_api && known_api->quiet_loads->admits(address, sizeof(T), __builtin_frame_address(0)))
                return *(const T*)address;
            return from_bits<T>(api().load_global[__builtin_ctz(sizeof(T))](element(index)));
        }
        ASCSIM_IF_IN_WINDOW(0) return ++window.accesses, *(const T*)place;
        return load(index);
    }
    template <class U> ASCSIM_API __attribute__((aligned(64))) void SetValue(uint64_t index, U value) const {
        ASCSIM_IF_IN_WINDOW(1) return ++window.accesses, void(*(T*)place = static_cast<T>(value));
        store(index, static_cast<T>(value));
    }
    ASCSIM_API T& operator()(uint64_t index) const { return *static_cast<T*>(api().reference(element(index))); }
    template <class U> ASCSIM_API Tensor<U> ReinterpretCast() const { return moved<U>(0); }
    void SetShapeInfo(const AscendC::ShapeInfo& shape) { view_.shape = shape; }
    AscendC::ShapeInfo GetShapeInfo() const { return view_.shape; }

protected:
    ASCSIM_API T load(uint64_t index) const {
        const uint64_t word = api().load(element(index));
        return from_bits<T>(element_bits<T> == 4 ? word >> index % 2 * 4 & 15 : word);
    }
    ASCSIM_API void store(uint64_t index, T value) const {
        uint64_t word = bits(value);
        // The other half of the byte may be uninitialised, so it is read without a check.
        if (element_bits<T> == 4)
            word = (*static_cast<uint8_t*>(api().reference(element(index))) & (index % 2 ? 0x0F : 0xF0)) |
                   word << index % 2 * 4;
        api().store(element(index), word);
    }
    static ASCSIM_HELPER constexpr int64_t bytes(int64_t elements) { return elements * element_bits<T> >> 3; }
    ASCSIM_HELPER Operand element(uint64_t index) const {
        return {view_.place.address + bytes(index), view_.place.buffer, view_.place.lease, view_.place.memory,
                dtype_of<T>};
    }
    template <class U> ASCSIM_HELPER Tensor<U> moved(int64_t offset) const {
        Tensor<U> tensor(view_);
        tensor.view_.place.address += offset,
            tensor.view_.length -= uint64_t(offset) < view_.length ? offset : view_.length;
        return tensor;
    }

    template <class U, template <class> class Other> friend Operand operand(const TensorOf<U, Other>& tensor);
};

template <class T, template <class> class Tensor> ASCSIM_HELPER Operand operand(const TensorOf<T, Tensor>& tensor) {
    return tensor.element(0);
}
inline Operand operand(const Operand& given) { return given; }

// An operation on whole tensors, which runs when it is assigned to its destination.
template <class Run> struct Pending {
    Run run;
};
template <class Run> Pending(Run) -> Pending<Run>;

// A buffer as the engine describes it.
ASCSIM_HELPER View view_of(const Answer& answer, AscendC::TPosition position, Memory memory) {
    return {{uint64_t(answer.words[0]), uint32_t(answer.result), uint16_t(answer.words[2]), memory, DType::u8},
            uint64_t(answer.words[1]),
            position};
}

} // namespace ascsim

namespace AscendC {

// Here it is the number of the buffer's record in the engine.
using TBufHandle = uint8_t*;

struct TBuffAddr {
    uint32_t dataLen = 0, bufferAddr = 0;
    TBufHandle bufferHandle = nullptr;
    uint8_t logicPos = 0;
};

template <class T> class LocalTensor;

} // namespace AscendC

namespace ascsim {

ASCSIM_API View view_at(const AscendC::TBuffAddr& given) {
    const auto position = AscendC::TPosition(given.logicPos);
    const Answer buffer = given.bufferHandle ? control(Op::GetBufferAddr, given.bufferHandle) : Answer{};
    View view = view_of(buffer, position, memory_of(position));
    return view.place.address = given.bufferAddr, view.length = given.dataLen, view;
}

// A LocalTensor's `address_`, and one field of it. They take no room, so each lies at the start of the tensor's view.
template <auto field> struct AddressField {
    using Value = std::remove_reference_t<decltype(AscendC::TBuffAddr{}.*field)>;
    AddressField() = default;
    AddressField(const AddressField&) = default;
    operator Value() const { return whole().*field; }
    void operator=(const AddressField& other) { *this = Value(other); }
    void operator+=(Value more) { *this = Value(*this) + more; }
    void operator=(Value value) {
        AscendC::TBuffAddr changed = whole();
        changed.*field = value, set(changed);
    }
    AscendC::TBuffAddr whole() const {
        const View& view = *reinterpret_cast<const View*>(this);
        return {uint32_t(view.length), uint32_t(view.place.address), AscendC::TBufHandle(uint64_t(view.place.buffer)),
                uint8_t(view.position)};
    }
    void set(AscendC::TBuffAddr changed) {
        View& view = *reinterpret_cast<View*>(this);
        const View moved = view_at(changed);
        view.place = moved.place, view.length = moved.length, view.position = moved.position;
    }
};
class TensorAddress {
public:
    [[no_unique_address]] AddressField<&AscendC::TBuffAddr::dataLen> dataLen;
    [[no_unique_address]] AddressField<&AscendC::TBuffAddr::bufferAddr> bufferAddr;
    [[no_unique_address]] AddressField<&AscendC::TBuffAddr::bufferHandle> bufferHandle;
    [[no_unique_address]] AddressField<&AscendC::TBuffAddr::logicPos> logicPos;

    TensorAddress() = default;
    operator AscendC::TBuffAddr() const { return dataLen.whole(); }
    void operator=(const AscendC::TBuffAddr& given) { dataLen.set(given); }
    void operator=(const TensorAddress& other) { dataLen.set(other); }

private:
    // A copy outside a tensor would stand for nothing.
    TensorAddress(const TensorAddress&) = default;
    template <class T> friend class AscendC::LocalTensor;
};

} // namespace ascsim

namespace AscendC {

template <class T> class LocalTensor : public ascsim::TensorOf<T, LocalTensor> {
public:
    [[no_unique_address]] ascsim::TensorAddress address_;

    LocalTensor() = default;
    LocalTensor(const LocalTensor&) = default;
    LocalTensor& operator=(const LocalTensor& other) { return this->view_ = other.view_, *this; }
    ASCSIM_HELPER explicit LocalTensor(const ascsim::View& view) : ascsim::TensorOf<T, LocalTensor>{view} {}
    ASCSIM_API LocalTensor(TPosition position, uint32_t address, uint32_t count, bool isAllocator = false) {
        const ascsim::Memory memory = ascsim::memory_of(position);
        const auto answer = ascsim::control(ascsim::Op::LocalTensor, memory, address, this->bytes(count), isAllocator);
        this->view_ = ascsim::view_of(answer, position, memory);
        SetSize(count);
    }

    template <class Run> void operator=(const ascsim::Pending<Run>& operation) const { operation.run(*this); }
    ASCSIM_API LocalTensor operator[](uint32_t offset) const {
        return this->template moved<T>(this->bytes(int32_t(offset)));
    }
    ASCSIM_API uint64_t GetPhyAddr(uint32_t offset = 0) const {
        const ascsim::Operand place = this->element(offset);
        return ascsim::core().base + (int(place.memory) - int(ascsim::Memory::UB)) * ascsim::MEMORY_WINDOW +
               place.address;
    }
    uint32_t GetSize() const { return this->view_.length * 8 / ascsim::element_bits<T>; }
    uint32_t GetLength() const { return this->view_.length; }
    void SetSize(uint32_t count) { this->view_.length = this->bytes(count); }
    void SetBufferLen(uint32_t length) { this->view_.length = length; }
    int32_t GetPosition() const { return int32_t(this->view_.position); }
    ASCSIM_API void SetUserTag(int32_t tag) const {
        ascsim::control(ascsim::Op::UserTag, this->view_.place.buffer, 1, tag);
    }
    ASCSIM_API int32_t GetUserTag() const {
        return ascsim::control(ascsim::Op::UserTag, this->view_.place.buffer).result;
    }
    template <class U> void SetAddrWithOffset(const LocalTensor<U>& other, uint32_t offset) {
        this->view_ = other[offset].view_, this->view_.length = other.view_.length;
    }
    TBufHandle GetBufferHandle() const { return reinterpret_cast<TBufHandle>(uint64_t(this->view_.place.buffer)); }
    void SetAddr(const TBuffAddr& given) { this->view_ = ascsim::view_at(given); }
    void InitBuffer(uint32_t address, uint32_t count) {
        SetAddr({uint32_t(this->bytes(count)), address, nullptr, uint8_t(this->view_.position)});
    }
};

template <class T> class GlobalTensor : public ascsim::TensorOf<T, GlobalTensor> {
public:
    GlobalTensor() { this->view_.place.memory = ascsim::Memory::GM; }
    ASCSIM_API explicit GlobalTensor(const ascsim::View& view)
        : ascsim::TensorOf<T, GlobalTensor>{view}, has_size_(view.length) {}

    // Only the second form changes the size: an offset does not.
    void SetGlobalBuffer(__gm__ T* buffer) { this->view_.place.address = uint64_t(buffer); }
    void SetGlobalBuffer(__gm__ T* buffer, uint64_t count) {
        SetGlobalBuffer(buffer), this->view_.length = this->bytes(count), has_size_ = true;
    }
    ASCSIM_WITH_SPACES(__gm__ T& operator()(uint64_t index)
                           const { return *(__gm__ T*)&ascsim::TensorOf<T, GlobalTensor>::operator()(index); })
    ASCSIM_API GlobalTensor operator[](uint64_t offset) const {
        GlobalTensor tensor = *this;
        return tensor.view_.place.address += this->bytes(offset), tensor;
    }
    __gm__ T* GetPhyAddr(uint64_t offset = 0) const {
        return reinterpret_cast<__gm__ T*>(this->element(offset).address);
    }
    ASCSIM_API uint64_t GetSize() const {
        if (!has_size_) ascsim::control(ascsim::Op::GetSize);
        return this->view_.length * 8 / ascsim::element_bits<T>;
    }
    template <CacheRwMode = CacheRwMode::RW> void SetL2CacheHint(CacheMode mode) {
        this->view_.place.lease = mode == CacheMode::CACHE_MODE_DISABLE ? ascsim::BYPASS_L2 : 0;
    }

private:
    bool has_size_ = false;
};

using TTagType = int32_t;

template <Hardware hard = Hardware::UB> class LocalMemAllocator {
public:
    uint32_t GetCurAddr() const { return head_; }
    template <TPosition position, class T> ASCSIM_API LocalTensor<T> Alloc(uint32_t count) {
        static_assert(ascsim::memory_of(position) == ascsim::memory_of(hard),
                      "this position is not in the allocator's memory");
        return LocalTensor<T>(position, std::exchange(head_, head_ + count * ascsim::element_bits<T> / 8), count, true);
    }
    template <TPosition position, class T, uint32_t count> LocalTensor<T> Alloc() { return Alloc<position, T>(count); }
    template <class T> LocalTensor<T> Alloc(uint32_t count) { return Alloc<ascsim::position_of(hard), T>(count); }
    template <class T, uint32_t count> LocalTensor<T> Alloc() { return Alloc<T>(count); }

private:
    uint32_t head_ = 0;
};

} // namespace AscendC
