// The tensors, arrays and scalars of op_api code, and the helpers around them. acl/op_values.py declares the members.
#pragma once
#include <complex>
#include <limits>

#include "aclnn/acl_meta.h"
#include "ascsim/host/log_base.h"
#include "ascsim/host/platform.h"
#include "ascsim/host/small_floats.h"

namespace op {

constexpr uint64_t MAX_DIM_NUM = 25;
// A std::vector<bool> has no data().
template <class T> struct Elements : std::vector<T> {
    using std::vector<T>::vector;
};
template <> struct Elements<bool> : std::basic_string<char> {
    using basic_string::basic_string;
    explicit Elements(size_t count = 0, bool value = false) : basic_string(count, value) {}
    Elements(std::initializer_list<bool> values) : basic_string(values.begin(), values.end()) {}
    bool* data() const { return (bool*)c_str(); }
    void emplace_back(bool value) { push_back(value); }
};
template <class T, size_t = 8> using FVector = Elements<T>;
using Strides = FVector<int64_t>;
using ShapeVector = FVector<int64_t>;
using gert::Shape, gert::StorageShape, gert::StorageFormat, gert::Tensor, ge::Format, ge::DataType;

inline ShapeVector ToShapeVector(const Shape& shape) { return ShapeVector(shape.dims_, shape.dims_ + shape.rank_); }
inline void ToShape(const int64_t* dims, uint64_t rank, Shape& shape) {
    for (shape = {}; shape.rank_ < std::min(rank, MAX_DIM_NUM);) shape.AppendDim(*dims++);
}
inline void ToShape(const ShapeVector& dims, Shape& shape) { ToShape(dims.data(), dims.size(), shape); }
inline void ToContiguousStrides(const Shape& shape, Strides& strides) {
    strides.assign(shape.rank_, 1);
    for (size_t axis = shape.rank_; axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
}
inline bool BroadcastInferShape(const Shape& first, const Shape& second, Shape& result) {
    const std::vector<const Shape*> both{&first, &second};
    return ascsim::call_host("operators.hostcode.host_calls:broadcast", both, &result);
}
inline bool CheckBroadcastShape(const Shape& first, const Shape& second) {
    for (size_t i = 1; i <= std::min(first.rank_, second.rank_); ++i)
        if (const int64_t a = first[first.rank_ - i], b = second[second.rank_ - i]; a != b && a != 1 && b != 1)
            return false;
    return true;
}

inline bool CheckType(DataType type, const std::initializer_list<DataType>& types) {
    return std::count(types.begin(), types.end(), type);
}
inline bool IsComplexType(DataType type) {
    return CheckType(type, {ge::DT_COMPLEX32, ge::DT_COMPLEX64, ge::DT_COMPLEX128});
}
inline bool IsFloatingType(DataType type) {
    return CheckType(type, {ge::DT_FLOAT, ge::DT_FLOAT16, ge::DT_BF16, ge::DT_DOUBLE});
}
inline bool IsIntegralType(DataType type, bool with_bool = false) {
    return (with_bool && type == ge::DT_BOOL) ||
           CheckType(type, {ge::DT_INT8, ge::DT_INT16, ge::DT_INT32, ge::DT_INT64, ge::DT_UINT8, ge::DT_UINT16,
                            ge::DT_UINT32, ge::DT_UINT64});
}
inline bool IsRealNumberType(DataType type) { return IsFloatingType(type) || IsIntegralType(type); }
inline bool IsNumberType(DataType type) { return IsRealNumberType(type) || IsComplexType(type); }
inline bool CanCast(DataType from, DataType to) {
    return !(IsComplexType(from) && !IsComplexType(to)) && !(IsFloatingType(from) && IsIntegralType(to)) &&
           (from == ge::DT_BOOL || to != ge::DT_BOOL);
}
inline DataType PromoteType(DataType first, DataType second) {
    return DataType(ascsim::call_host("operators.hostcode.host_calls:promote", first, second));
}
inline size_t TypeSize(DataType type) { return ge::GetSizeByDataType(type); }
inline int64_t CalcShapeBytes(int64_t count, DataType type, bool = false) { return ge::GetSizeInBytes(count, type); }
inline DataType ToOpDataType(aclDataType type) { return type == ACL_DT_UNDEFINED ? ge::DT_UNDEFINED : DataType(type); }
inline aclDataType ToAclDataType(DataType type) {
    return type == ge::DT_UNDEFINED ? ACL_DT_UNDEFINED : aclDataType(type);
}
inline Format ToOpFormat(aclFormat format) { return Format(format); }
inline aclFormat ToAclFormat(Format format) { return aclFormat(format); }
using ge::GetPrimaryFormat;
inline Format GetPrimaryFormat(Format format) { return Format(format & 0xFF); }
inline bool IsPrivateFormat(Format format) {
    const std::string name = ge::GetFormatName(GetPrimaryFormat(format));
    return name.find("FRACTAL") != name.npos || name.find("C0") != name.npos;
}

template <class Range, class Spell> ge::AscendString listed(const Range& items, Spell spell) {
    std::string text;
    for (const auto& item : items) text += (text.empty() ? "" : ", ") + spell(item);
    return ("[" + text + "]").c_str();
}
inline ge::AscendString ToString(DataType type) { return ge::TypeUtils::DataTypeToSerialString(type).c_str(); }
inline ge::AscendString ToString(Format format) { return ge::TypeUtils::FormatToSerialString(format).c_str(); }
inline ge::AscendString ToString(const Strides& dims) {
    return listed(dims, [](int64_t dim) { return std::to_string(dim); });
}
inline ge::AscendString ToString(const Shape& shape) { return ToString(ToShapeVector(shape)); }
inline ge::AscendString ToString(const std::initializer_list<DataType>& types) {
    return listed(types, ge::TypeUtils::DataTypeToSerialString);
}

template <class T> constexpr DataType type_code() {
    using namespace ge;
    constexpr int size = sizeof(T) == 8 ? 3 : sizeof(T) / 2;
    if constexpr (std::is_same_v<T, fp16_t>) return DT_FLOAT16;
    if constexpr (std::is_same_v<T, bfloat16>) return DT_BF16;
    if constexpr (std::is_same_v<T, bool>) return DT_BOOL;
    if constexpr (std::is_floating_point_v<T>) return size == 3 ? DT_DOUBLE : DT_FLOAT;
    constexpr DataType integers[][4] = {{DT_INT8, DT_INT16, DT_INT32, DT_INT64},
                                        {DT_UINT8, DT_UINT16, DT_UINT32, DT_UINT64}};
    return integers[std::is_unsigned_v<T>][size];
}

// clang-format off
enum class SocVersion {
    ASCEND910, ASCEND910B, ASCEND910_93, ASCEND910_95, ASCEND950 = ASCEND910_95, ASCEND910E, ASCEND310, ASCEND310P,
    ASCEND310B, ASCEND310C, ASCEND610LITE, KIRINX90, KIRIN9030, ASCEND350, RESERVED_VERSION = 99999
};
// clang-format on
inline ge::AscendString ToString(SocVersion version) { return std::to_string(int(version)).c_str(); }

struct PlatformInfo {
    std::string GetSocLongVersion() const { return aclrtGetSocName(); }
    SocVersion GetSocVersion() const {
        if (GetCurNpuArch() == NpuArch::DAV_3510) return SocVersion::ASCEND950;
        return GetSocLongVersion().find("910_93") == std::string::npos ? SocVersion::ASCEND910B
                                                                       : SocVersion::ASCEND910_93;
    }
    NpuArch GetCurNpuArch() const { return chip_.GetCurNpuArch(); }
    uint32_t GetCubeCoreNum() const { return chip_.GetCoreNumAic(); }
    uint32_t GetVectorCoreNum() const { return chip_.GetCoreNumAiv(); }
    int64_t GetBlockSize() const { return 32; }
    int32_t GetDeviceId() const {
        int32_t device = 0;
        return aclrtGetDevice(&device), device;
    }
    bool Valid() const { return true; }
    fe::PlatFormInfos* GetPlatformInfos() const { return &infos_; }

    platform_ascendc::PlatformAscendC chip_{nullptr};
    mutable fe::PlatFormInfos infos_;
};
inline const PlatformInfo& GetCurrentPlatformInfo() {
    static const PlatformInfo info;
    return info;
}

} // namespace op

struct aclTensor {
    ASCSIM_MEMBERS_AclTensor;
    aclTensor(const aclTensor&) = delete;

#define ASCSIM_PART(Type, Name, member)                                                                                \
    Type Get##Name() const { return member; }                                                                          \
    void Set##Name(Type value) const { const_cast<aclTensor*>(this)->member = value; }
    ASCSIM_PART(const op::Shape&, StorageShape, storage_)
    ASCSIM_PART(const op::Shape&, OriginalShape, original_)
    ASCSIM_PART(op::Format, ViewFormat, view_format_)
    ASCSIM_PART(op::Format, StorageFormat, storage_format_)
    ASCSIM_PART(op::Format, OriginalFormat, original_format_)
    ASCSIM_PART(op::DataType, DataType, dtype_)
    ASCSIM_PART(int64_t, ViewOffset, offset_)
#undef ASCSIM_PART
    const op::Shape& GetViewShape() const { return view_; }
    void SetViewShape(const op::Shape& shape) {
        op::Strides strides;
        view_ = shape, op::ToContiguousStrides(shape, strides), SetViewStrides(strides);
    }
    // Callers keep the reference, and the record has no room for a vector.
    const op::Strides& GetViewStrides() const {
        thread_local std::set<op::Strides> known;
        return *known.insert(op::ToShapeVector(steps_)).first;
    }
    void SetViewStrides(const op::Strides& strides) { op::ToShape(strides, steps_); }
    int64_t Size() const { return storage_.GetShapeSize(); }
    int64_t Numel() const { return view_.GetShapeSize(); }
    bool IsEmpty() const { return !Numel(); }
    int64_t GetStorageOffset() const { return 0; }
    void* GetStorageAddr() const { return data_; }
    void SetStorageAddr(void* address) const { ASCSIM_VALUES(set_address, this, address); }
    void* GetData() const { return static_cast<char*>(data_) + op::CalcShapeBytes(offset_, dtype_); }
    bool IsFromWorkspace() const { return !data_; }
    // A tensor that is given an address is the caller's from then on.
    void SetFromWorkspace(bool) const {}
    ge::AscendString ToString() const { return (op::ToString(dtype_) + op::ToString(view_)).c_str(); }
};

template <class T> struct aclArray {
    ASCSIM_MEMBERS_AclArray;
    aclArray(const aclArray&) = delete;
    uint64_t Size() const { return size_; }
    const T* GetData() const { return static_cast<const T*>(data_); }
    T& operator[](uint64_t index) const { return static_cast<T*>(data_)[index]; }
    ge::AscendString ToString() const { return ascsim::phrase(size_, " items").c_str(); }
};
struct aclIntArray : aclArray<int64_t> {};
struct aclFloatArray : aclArray<float> {};
struct aclBoolArray : aclArray<bool> {};
struct aclTensorList : aclArray<aclTensor*> {};
struct aclScalarList : aclArray<aclScalar*> {};

struct aclScalar {
    ASCSIM_MEMBERS_AclArray;
    const void* GetData() const { return data_; }
    uint64_t Size() const { return op::TypeSize(dtype_); }
    op::DataType GetDataType() const { return dtype_; }

    template <class T> T as() const {
        return as<T, float, double, op::fp16_t, op::bfloat16, bool, int8_t, int16_t, int32_t, int64_t, uint8_t,
                  uint16_t, uint32_t, uint64_t>(dtype_ == ge::DT_COMPLEX64    ? ge::DT_FLOAT
                                                : dtype_ == ge::DT_COMPLEX128 ? ge::DT_DOUBLE
                                                                              : dtype_);
    }
    template <class T, class... Stored> T as(op::DataType type) const {
        T value{};
        return (..., (type == op::type_code<Stored>() && (value = T(+*static_cast<Stored*>(data_)), true))), value;
    }
#define ASCSIM_TO(Name, Type)                                                                                          \
    Type To##Name() const { return as<Type>(); }
    ASCSIM_TO(Float, float) ASCSIM_TO(Double, double) ASCSIM_TO(Bool, bool);
    ASCSIM_TO(Int8, int8_t) ASCSIM_TO(Int16, int16_t) ASCSIM_TO(Int32, int32_t) ASCSIM_TO(Int64, int64_t);
    ASCSIM_TO(Uint8, uint8_t) ASCSIM_TO(Uint16, uint16_t) ASCSIM_TO(Uint32, uint32_t) ASCSIM_TO(Uint64, uint64_t);
    ASCSIM_TO(Fp16, op::fp16_t) ASCSIM_TO(Bf16, op::bfloat16);
#undef ASCSIM_TO
    std::complex<double> ToComplex128() const {
        if (dtype_ == ge::DT_COMPLEX64) return *static_cast<std::complex<float>*>(data_);
        return dtype_ == ge::DT_COMPLEX128 ? *static_cast<std::complex<double>*>(data_) : ToDouble();
    }
    std::complex<float> ToComplex64() const { return std::complex<float>(ToComplex128()); }
    template <class T> bool CheckOverflows() const {
        const double value = ToDouble();
        if constexpr (std::is_integral_v<T>) {
            return !(value >= std::numeric_limits<T>::lowest() && value <= std::numeric_limits<T>::max());
        } else {
            return std::isfinite(value) && std::isinf(std::abs(+T(value)));
        }
    }
    ge::AscendString ToString() const { return std::to_string(ToDouble()).c_str(); }
};

namespace op {

inline bool IsContiguous(const aclTensor* tensor) {
    int64_t wanted = 1;
    for (size_t axis = tensor && !IsPrivateFormat(tensor->storage_format_) ? tensor->view_.rank_ : 0; axis--;) {
        if (tensor->view_[axis] != 1 && tensor->steps_[axis] != wanted) return tensor->IsEmpty();
        wanted *= tensor->view_[axis];
    }
    return true;
}
// Whether the view lies within its storage.
inline bool Validate(const aclTensor* tensor) {
    int64_t low = tensor->offset_, high = low;
    for (size_t axis = 0; axis < tensor->view_.rank_; ++axis)
        (tensor->steps_[axis] < 0 ? low : high) += (tensor->view_[axis] - 1) * tensor->steps_[axis];
    return tensor->IsEmpty() || (low >= 0 && high < tensor->Size());
}
// What the host makes up goes to the device as the executor runs.
inline const aclTensor* CopyToNpu(const aclTensor* tensor, aclOpExecutor*) { return tensor; }
inline const aclTensor* CopyToNpuSync(const aclTensor* tensor, aclOpExecutor*) { return tensor; }

} // namespace op
