// BEGIN_TILING_DATA_DEF. It makes a plain struct, laid out as the vendor's bytes are, with the host's accessors.
#pragma once
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "ascsim/shared_structs.h"

namespace ascsim {

using Marker = size_t (*)();
// Its address leads to the struct's layout in the debug information: see operators/layouts.py.
template <class T> size_t type_marker() { return sizeof(T); }

// The struct that was last offered as tiling data, and its size, whether or not it fitted.
struct TilingNote {
    ASCSIM_MEMBERS_TilingNote;
};
inline thread_local TilingNote tiling_note;
template <class T> void note_tiling(const T*) { tiling_note = {type_marker<T>, sizeof(T)}; }

struct TilingClass {
    ASCSIM_MEMBERS_TilingClass;
};
inline std::vector<TilingClass>& tiling_classes() {
    static std::vector<TilingClass> all;
    return all;
}
template <class T> bool register_tiling_class(const char* operator_type, const T*) {
    return tiling_classes().push_back({operator_type, type_marker<T>}), true;
}

template <class T> void save_tiling(const T* tiling, void* buffer, size_t capacity) {
    note_tiling(tiling);
    if (sizeof(T) <= capacity) return (void)memmove(buffer, static_cast<const void*>(tiling), sizeof(T));
    fprintf(stderr, "SaveToBuffer: the tiling data takes %zu bytes, and the buffer holds %zu\n", sizeof(T), capacity);
}

// After SetDataPtr the vendor's struct lies in the caller's buffer. Ours is copied there as it is set or measured.
struct TilingMirror {
    const void* source;
    void* target;
    size_t size;

    void forget(const void* reborn) { size = reborn == source ? 0 : size; }
    void refresh(const void* part) const {
        if (uintptr_t(part) - uintptr_t(source) < size) memmove(target, source, size);
    }
};
inline thread_local TilingMirror tiling_mirror;

} // namespace ascsim

namespace optiling {
// The base of the vendor's tiling structs. A base would change the layout of ours, so they convert to this.
struct TilingDef {
    const void* data;
    size_t size;
    void (*save)(const void* data, void* buffer, size_t capacity);

    size_t GetDataSize() const { return ::ascsim::tiling_mirror.refresh(data), size; }
    void SaveToBuffer(void* buffer, size_t capacity) const { save(data, buffer, capacity); }

    template <class T> static TilingDef& of(const T* tiling) {
        thread_local std::map<const T*, TilingDef> known;
        const auto save = [](const void* data, void* buffer, size_t capacity) {
            ::ascsim::save_tiling(static_cast<const T*>(data), buffer, capacity);
        };
        return known[tiling] = {tiling, sizeof(T), save};
    }
};
} // namespace optiling

#define BEGIN_TILING_DATA_DEF(Class)                                                                                   \
    struct alignas(8) Class {                                                                                          \
        Class() { memset(static_cast<void*>(this), 0, sizeof *this), ::ascsim::tiling_mirror.forget(this); }           \
        size_t GetDataSize() const { return ::ascsim::tiling_mirror.refresh(this), sizeof *this; }                     \
        operator ::optiling::TilingDef&() const { return ::optiling::TilingDef::of(this); }                            \
        void SetDataPtr(void* buffer) {                                                                                \
            ::ascsim::tiling_mirror = {this, buffer, sizeof *this}, ::ascsim::note_tiling(this);                       \
        }                                                                                                              \
        void SaveToBuffer(void* buffer, size_t capacity) const { ::ascsim::save_tiling(this, buffer, capacity); }
#define TILING_DATA_FIELD_DEF(Type, name)                                                                              \
    Type name;                                                                                                         \
    void set_##name(Type given) { this->name = given, ::ascsim::tiling_mirror.refresh(this); }                         \
    Type get_##name() const { return this->name; }
#define TILING_DATA_FIELD_DEF_ARR(Type, count, name)                                                                   \
    Type name[count];                                                                                                  \
    void set_##name(const Type* given) {                                                                               \
        memmove(this->name, given, sizeof this->name), ::ascsim::tiling_mirror.refresh(this);                          \
    }                                                                                                                  \
    Type* get_##name() const { return const_cast<Type*>(this->name); }
#define TILING_DATA_FIELD_DEF_STRUCT(Type, name) alignas(8) Type name;
#define END_TILING_DATA_DEF                                                                                            \
    }                                                                                                                  \
    ;
#define REGISTER_TILING_DATA_CLASS(Operator, Class)                                                                    \
    static const bool ascsim_tiling_of_##Operator##Class = ::ascsim::register_tiling_class(#Operator, (Class*)nullptr);
