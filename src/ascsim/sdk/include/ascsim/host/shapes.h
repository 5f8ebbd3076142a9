// The plain data that gert's contexts hand out. operators/hostcode/contexts.py declares the members.
#pragma once
#include <memory>

#include "ascsim/shared_structs.h"
#include "graph/tensor.h"
#include "securec.h"

namespace gert {

struct Shape {
    static constexpr size_t kMaxDimNum = 25;
    static constexpr int64_t kInvalidDimValue = INT64_MIN;
    ASCSIM_MEMBERS_Shape;

    Shape() = default;
    Shape(const std::initializer_list<int64_t>& dims) {
        for (const int64_t dim : dims) AppendDim(dim);
    }
    size_t GetDimNum() const { return rank_; }
    void SetDimNum(size_t rank) { rank_ = rank; }
    bool IsScalar() const { return !rank_; }
    void SetScalar() { rank_ = 0; }
    int64_t GetDim(size_t index) const { return index < kMaxDimNum ? dims_[index] : kInvalidDimValue; }
    void SetDim(size_t index, int64_t dim) {
        if (index < kMaxDimNum) dims_[index] = dim, rank_ = index < rank_ ? rank_ : index + 1;
    }
    Shape& AppendDim(int64_t dim) { return SetDim(rank_, dim), *this; }
    const int64_t& operator[](size_t index) const { return dims_[index]; }
    int64_t& operator[](size_t index) { return dims_[index]; }
    int64_t GetShapeSize() const {
        int64_t size = 1;
        for (size_t i = 0; i < rank_; ++i)
            if (__builtin_mul_overflow(size, dims_[i], &size)) return kInvalidDimValue;
        return size;
    }
    bool operator==(const Shape& other) const { return rank_ == other.rank_ && !memcmp(dims_, other.dims_, 8 * rank_); }
    bool operator!=(const Shape& other) const { return !(*this == other); }
};

struct Stride : Shape {
    using Shape::Shape;
    int64_t GetStride(size_t index) const { return GetDim(index); }
    void SetStride(size_t index, int64_t stride) { SetDim(index, stride); }
    Stride& AppendStride(int64_t stride) { return AppendDim(stride), *this; }
};

struct StorageShape {
    ASCSIM_MEMBERS_StorageShape;

    StorageShape() = default;
    StorageShape(const std::initializer_list<int64_t>& origin, const std::initializer_list<int64_t>& storage)
        : origin_(origin), storage_(storage) {}
    const Shape& GetShape() const { return origin_; }
    const Shape& GetOriginShape() const { return origin_; }
    const Shape& GetStorageShape() const { return storage_; }
    Shape& MutableShape() { return origin_; }
    Shape& MutableOriginShape() { return origin_; }
    Shape& MutableStorageShape() { return storage_; }
    bool operator==(const StorageShape& other) const { return origin_ == other.origin_ && storage_ == other.storage_; }
    bool operator!=(const StorageShape& other) const { return !(*this == other); }
};

// Only the default, which expands nothing.
struct ExpandDimsType {};

struct StorageFormat {
    ASCSIM_MEMBERS_StorageFormat;

    StorageFormat() = default;
    StorageFormat(ge::Format origin, ge::Format storage, ExpandDimsType) : origin_(origin), storage_(storage) {}
    ge::Format GetOriginFormat() const { return origin_; }
    ge::Format GetStorageFormat() const { return storage_; }
};

enum TensorPlacement { kOnDeviceHbm, kOnHost, kFollowing };
struct TensorPlacementUtils {
    static bool IsOnHost(TensorPlacement place) { return place != kOnDeviceHbm; }
    static bool IsOnDevice(TensorPlacement place) { return place == kOnDeviceHbm; }
};

struct Tensor {
    ASCSIM_MEMBERS_TensorRecord;

    Tensor() = default;
    Tensor(const StorageShape& shape, const StorageFormat& format, ge::DataType type)
        : Tensor(shape, format, kOnDeviceHbm, type, nullptr) {}
    Tensor(const StorageShape& shape, const StorageFormat& format, TensorPlacement, ge::DataType type, void* data)
        : shape_(shape), format_(format), dtype_(type), data_(data) {}
    const StorageShape& GetShape() const { return shape_; }
    const Shape& GetOriginShape() const { return shape_.origin_; }
    const Shape& GetStorageShape() const { return shape_.storage_; }
    int64_t GetShapeSize() const { return shape_.storage_.GetShapeSize(); }
    size_t GetSize() const { return ge::GetSizeInBytes(GetShapeSize(), dtype_); }
    ge::DataType GetDataType() const { return dtype_; }
    const StorageFormat& GetFormat() const { return format_; }
    ge::Format GetOriginFormat() const { return format_.origin_; }
    ge::Format GetStorageFormat() const { return format_.storage_; }
    void* GetAddr() const { return data_; }
    template <class T> T* GetData() const { return static_cast<T*>(data_); }
    TensorPlacement GetPlacement() const { return data_ ? kOnHost : kOnDeviceHbm; }
};
using CompileTimeTensorDesc = Tensor;

template <class T> struct Range {
    T *min_, *max_;
    T* GetMin() const { return min_; }
    T* GetMax() const { return max_; }
    void SetMin(T* min) { min_ = min; }
    void SetMax(T* max) { max_ = max; }
};

// Its elements follow it in memory.
struct ContinuousVector {
    size_t capacity_, size_;

    template <class T> static std::unique_ptr<uint8_t[]> Create(size_t capacity) {
        std::unique_ptr<uint8_t[]> bytes(new uint8_t[sizeof(ContinuousVector) + capacity * sizeof(T)]());
        return new (bytes.get()) ContinuousVector{capacity, 0}, std::move(bytes);
    }
    size_t GetSize() const { return size_; }
    size_t GetCapacity() const { return capacity_; }
    ge::graphStatus SetSize(size_t size) { return size > capacity_ ? ge::GRAPH_FAILED : (size_ = size, 0); }
    const void* GetData() const { return this + 1; }
    void* MutableData() { return this + 1; }
};
template <class T> struct TypedContinuousVector : ContinuousVector {
    const T* GetData() const { return static_cast<const T*>(ContinuousVector::GetData()); }
    T* MutableData() { return const_cast<T*>(GetData()); }
};
struct ContinuousVectorVector : TypedContinuousVector<const ContinuousVector*> {
    const ContinuousVector* Get(size_t index) const { return index < size_ ? GetData()[index] : nullptr; }
};

struct TilingData {
    ASCSIM_MEMBERS_DataRecord;

    static std::unique_ptr<uint8_t[]> CreateCap(size_t capacity) {
        std::unique_ptr<uint8_t[]> bytes(new uint8_t[sizeof(TilingData) + capacity]());
        return new (bytes.get()) TilingData{capacity, 0, bytes.get() + sizeof(TilingData), 0}, std::move(bytes);
    }
    size_t GetCapacity() const { return capacity_; }
    size_t GetDataSize() const { return size_; }
    void SetDataSize(size_t size) { size_ = size; }
    void* GetData() const { return data_; }
    void* Expand(size_t more) {
        if (size_ + more > capacity_) return refused_ = size_ + more, nullptr;
        return size_ += more, static_cast<uint8_t*>(data_) + size_ - more;
    }
    template <class T> ge::graphStatus Append(const T* values, size_t count) {
        void* place = Expand(count * sizeof(T));
        return place ? (memcpy(place, values, count * sizeof(T)), ge::GRAPH_SUCCESS) : ge::GRAPH_FAILED;
    }
    template <class T> ge::graphStatus Append(const T& value) { return Append(&value, 1); }
};

} // namespace gert
