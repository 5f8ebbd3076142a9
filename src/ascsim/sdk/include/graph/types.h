// The graph engine's element types, formats and statuses.
#pragma once
#include <stdint.h>

#include <string>
#include <vector>

#include "ascsim/graph_enums.h"

namespace ge {

using graphStatus = uint32_t;
using Status = uint32_t;
using char_t = char;
using float32_t = float;
using float64_t = double;
constexpr graphStatus GRAPH_SUCCESS = 0, SUCCESS = 0, GRAPH_FAILED = 0xFFFFFFFF, FAILED = 0xFFFFFFFF;
constexpr graphStatus GRAPH_PARAM_INVALID = 50331649, GRAPH_PARAM_OUT_OF_RANGE = 50331644, GRAPH_NULL_PTR = 50331538;
constexpr graphStatus GRAPH_MEM_OPERATE_FAILED = 50331539, GRAPH_MEMCPY_FAILED = 50331537;
constexpr graphStatus GRAPH_MEMSET_FAILED = 50331536, GRAPH_NOT_CHANGED = 1343242304;
constexpr int64_t UNKNOWN_DIM = -1, UNKNOWN_DIM_NUM = -2;
inline const std::vector<int64_t> UNKNOWN_SHAPE{UNKNOWN_DIM}, UNKNOWN_RANK{UNKNOWN_DIM_NUM};
constexpr int32_t kDataTypeSizeBitOffset = 1000;

// A type of less than a byte answers with the offset plus its bits.
inline int32_t GetSizeByDataType(DataType type) {
    const int bits = unsigned(type) < DT_MAX ? ascsim::GE_TYPE_BITS[type] : 0;
    return !bits ? -1 : bits % 8 ? kDataTypeSizeBitOffset + bits : bits / 8;
}
inline int64_t GetSizeInBytes(int64_t count, DataType type) {
    return count < 0 || GetSizeByDataType(type) < 0 ? -1 : (count * ascsim::GE_TYPE_BITS[type] + 7) / 8;
}
inline int32_t GetPrimaryFormat(int32_t format) { return format & 0xff; }

// What SetCheckSupport and its kin take. Only the graph compiler calls those.
class Operator;

struct AscendString : std::string {
    using std::string::string;
    const char* GetString() const { return c_str(); }
    size_t GetLength() const { return size(); }
};

struct TypeUtils {
    static bool GetDataTypeLength(DataType type, uint32_t& length) {
        return GetSizeByDataType(type) > 0 && (length = GetSizeByDataType(type));
    }
    static std::string DataTypeToSerialString(DataType type) {
        return unsigned(type) < DT_MAX ? ascsim::GE_TYPE_NAMES[type] : "UNDEFINED";
    }
    static AscendString DataTypeToAscendString(DataType type) { return DataTypeToSerialString(type).c_str(); }
    static AscendString FormatToAscendString(Format format) { return FormatToSerialString(format).c_str(); }
    static std::string FormatToSerialString(Format format) {
        return unsigned(format) < FORMAT_END ? ascsim::GE_FORMAT_NAMES[format] : "RESERVED";
    }
};
inline const char* GetFormatName(Format format) {
    return ascsim::GE_FORMAT_NAMES[format < FORMAT_END ? format : FORMAT_RESERVED];
}

} // namespace ge
