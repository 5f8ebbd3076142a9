// Tiling keys that choose a kernel's template arguments. The rules are in operators/keys.py.
#pragma once
#include <stdint.h>

#include <vector>

#include "ascsim/containers.h"

#define ASCENDC_TPL_AIV_ONLY 0
#define ASCENDC_TPL_AIC_ONLY 1
#define ASCENDC_TPL_MIX_AIV_1_0 4
#define ASCENDC_TPL_MIX_AIC_1_0 5
#define ASCENDC_TPL_MIX_AIC_1_1 6
#define ASCENDC_TPL_MIX_AIC_1_2 7
#define ASCENDC_TPL_1_BW 1
#define ASCENDC_TPL_2_BW 2
#define ASCENDC_TPL_4_BW 4
#define ASCENDC_TPL_8_BW 8
#define ASCENDC_TPL_UI_RANGE 0
#define ASCENDC_TPL_UI_LIST 1
#define ASCENDC_TPL_UI_MIX 2
#define ASCENDC_TPL_INPUT(index) (100000000 + (index))
#define ASCENDC_TPL_OUTPUT(index) (900000000 + (index))
constexpr uint64_t INVALID_TILING_KEY = ~0ull;

// In an operator's kernel the rest stay as they are written, for Python to read.
#ifndef ASCENDC_TPL_KERNEL
#include "graph/types.h"

namespace ascsim {

struct KeyField {
    const char *kind, *name;
    std::vector<uint64_t> numbers;
};

template <> struct Passing<KeyField> {
    static void item(const KeyField& field, size_t index, Argument& found) {
        found = index < 2 ? escaped(index ? field.name : field.kind) : escaped(field.numbers);
    }
    static Argument of(const KeyField& field) { return {Kind::AS_ITEMS, 0, int64_t(&field), 3, int64_t(&item)}; }
};

struct KeyValue {
    int64_t number;
    template <class T> KeyValue(T given) : number(int64_t(given)) {}
    operator int64_t() const { return number; }
};

// The values are a list, which may end in a comma.
inline uint64_t encode_key(const std::vector<KeyField>& fields, std::initializer_list<KeyValue> values) {
    return call_host("operators.hostcode.host_calls:encode_key", fields,
                     std::vector<int64_t>(values.begin(), values.end()));
}

} // namespace ascsim

#define ASCENDC_TPL_UINT_DECL(name, ...)                                                                               \
    {                                                                                                                  \
        "UINT", #name, { __VA_ARGS__ }                                                                                 \
    }
#define ASCENDC_TPL_BOOL_DECL(name, ...) {"BOOL", #name}
#define ASCENDC_TPL_DTYPE_DECL(name, ...) {"DTYPE", #name}
#define ASCENDC_TPL_DATATYPE_DECL(name, ...) {"DATATYPE", #name}
#define ASCENDC_TPL_FORMAT_DECL(name, ...) {"FORMAT", #name}
#define ASCENDC_TPL_KERNEL_TYPE_DECL(name, ...) {"KERNEL_TYPE", #name}
#define ASCENDC_TPL_ARGS_DECL(Type, ...)                                                                               \
    static const std::vector<::ascsim::KeyField> g_tilingDeclareParams { __VA_ARGS__ }
#define ASCENDC_TPL_SEL(...)
#define GET_TPL_TILING_KEY(...) ::ascsim::encode_key(g_tilingDeclareParams, {__VA_ARGS__})
#define ASCENDC_TPL_SEL_PARAM(context, ...) (context)->SetTilingKey(GET_TPL_TILING_KEY(__VA_ARGS__))
#endif
