#include "units/registers/lane_ops.h"

#include <limits>

#include "ascsim/dav3510/rounding.h"
#include "kernels/lane_math.h"

namespace ascsim {
namespace {

using u64 = uint64_t;
const FloatFormat* format_of(DType dtype) {
    switch (dtype) {
    case DType::f32: return &FLOAT32;
    case DType::f16: return &FLOAT16;
    case DType::bf16: return &BFLOAT16;
    case DType::e4m3: return &E4M3;
    case DType::e5m2: return &E5M2;
    case DType::e2m1: return &E2M1;
    case DType::e1m2: return &E1M2;
    default: return nullptr;
    }
}

bool is_floating(DType dtype) { return format_of(dtype) || dtype == DType::hif8 || dtype == DType::e8m0; }

struct Range {
    s64 low, high;
    explicit Range(DType dtype) : high(low_bits(bits_of(dtype) - is_signed(dtype))) {
        low = is_signed(dtype) ? -high - 1 : 0;
    }
};

u64 integer_of(double value, Range range, const Modes& modes) {
    if (value != value) return 0;
    value = whole(value, modes.rounding);
    if (modes.saturates_integers || __builtin_isinf(value))
        return value <= double(range.low) ? range.low : value >= double(range.high) ? range.high : s64(value);
    if (__builtin_fabs(value) < 0x1p63) return s64(value);
    const u64 low = __builtin_fmod(__builtin_fabs(value), 0x1p64);
    return value < 0 ? -low : low;
}

template <class T> void read_all(const void* src, u64* words, int count) {
    for (int i = 0; i < count; ++i) words[i] = static_cast<const T*>(src)[i];
}

template <class T> void write_all(const u64* words, void* dst, int count) {
    for (int i = 0; i < count; ++i) static_cast<T*>(dst)[i] = words[i];
}

} // namespace

float Modes::stored(float value) const { return is_half ? half_to_float(float_to_half(value)) : value; }

Modes arithmetic_modes(const Registers& registers) {
    return {registers.saturates_globally && registers.saturate_float, bool(registers.saturate_integers)};
}

Modes cast_modes(const Registers& registers, RoundMode rounding, bool saturates) {
    const bool is_global = registers.saturates_globally;
    return {.saturates_floats = is_global ? bool(registers.saturate_float) : saturates,
            .saturates_integers = is_global ? bool(registers.saturate_cast) : saturates,
            .keeps_small_nan = bool(registers.keeps_small_nan),
            .rounding = rounding};
}

void repeat_element(void* dst, uint64_t element, int size, int bytes) {
    const u64 word = (element & low_bits(8 * size)) * (~0ull / low_bits(8 * size));
    for (int i = 0; i < bytes; i += 8) std::memcpy(static_cast<char*>(dst) + i, &word, 8);
}

float real_of(uint64_t element, DType dtype) {
    switch (dtype) {
    case DType::f32: return __builtin_bit_cast(float, u32(element));
    case DType::f16: return half_to_float(element);
    case DType::bf16: return bfloat_to_float(element);
    case DType::hif8: return hifloat8_to_float(element);
    case DType::e8m0: return element == 0xFF ? NOT_A_NUMBER : bfloat_to_float(element << 7);
    default: return decoded(element, *format_of(dtype));
    }
}

uint64_t element_of(double value, DType dtype, RoundMode rounding, bool saturates) {
    if (dtype == DType::hif8) return float_to_hifloat8(value, saturates);
    if (dtype == DType::e8m0) return __builtin_bit_cast(u32, float(value)) >> 23 & 0xFF;
    return encoded(value, *format_of(dtype), rounding, saturates && dtype != DType::f32);
}

void compute_lanes(LaneOp op, DType dtype, DType source, void* dst, const void* a, const void* b, int count,
                   Modes modes) {
    const LaneOpInfo& info = info_of(op);
    if (info.is_bitwise) return info.loop_for(dtype)(dst, a, b, count * bits_of(dtype) / 8, modes);
    const bool is_complex = dtype == DType::c32 || dtype == DType::c64;
    if (!is_real(dtype) && !is_complex) return info.loop_for(dtype)(dst, a, b, count, modes);

    if (is_complex) dtype = source = dtype == DType::c32 ? DType::f16 : DType::f32;
    const int reals = count << is_complex;
    const bool flushes = info.flushes && !modes.keeps_subnormals && !is_complex;
    const float least = dtype == DType::f16 ? 0x1p-14f : 0x1p-126f;
    modes.is_half = dtype == DType::f16;
    alignas(64) float wide[3][MOST_LANE_BYTES / 2];
    const void* sources[] = {a, b};
    for (int i = 0; i < info.sources; ++i) {
        if (source != DType::f32) kernels->widen(source, sources[i], wide[i], reals), sources[i] = wide[i];
        if (flushes) kernels->flush(static_cast<const float*>(sources[i]), wide[i], reals, least), sources[i] = wide[i];
    }
    float* result = dtype == DType::f32 ? static_cast<float*>(dst) : wide[2];
    if (info.reads_dst && dtype != DType::f32) kernels->widen(dtype, dst, result, reals);
    info.loop_for(is_complex ? DType::c64 : DType::f32)(result, sources[0], sources[info.sources > 1], count, modes);
    if (flushes) kernels->flush(result, result, reals, least);
    if (dtype != DType::f32) kernels->narrow(dtype, result, dst, reals, modes.saturates_floats && modes.is_half);
}

void convert_lanes(DType dtype, DType source, void* dst, const void* src, int count, const Modes& modes) {
    if (dtype == DType::f32 && source != dtype && is_real(source))
        return kernels->widen(source, src, static_cast<float*>(dst), count);
    if (source == DType::f32 && source != dtype && is_real(dtype) && modes.rounding <= RoundMode::CAST_RINT)
        return kernels->narrow(dtype, static_cast<const float*>(src), dst, count, modes.saturates_floats);

    u64 words[REGISTER_BYTES];
    switch (bits_of(source)) {
    case 4:
        for (int i = 0; i < count; ++i) words[i] = static_cast<const u8*>(src)[i / 2] >> i % 2 * 4 & 15;
        break;
    case 8: read_all<u8>(src, words, count); break;
    case 16: read_all<u16>(src, words, count); break;
    case 32: read_all<u32>(src, words, count); break;
    default: read_all<u64>(src, words, count);
    }
    const auto each = [&](auto convert) {
        for (int i = 0; i < count; ++i) words[i] = convert(words[i]);
    };
    const Range range(dtype);
    if (dtype == source) {
        each([&](u64 word) { return element_of(whole(real_of(word, source), modes.rounding), dtype); });
    } else if (dtype == DType::hif8 && modes.rounding == RoundMode::CAST_HYBRID) {
        each([&](u64 word) {
            const Threshold threshold = source == DType::f16 ? Threshold::of_half(word) : Threshold::of_float(word);
            return float_to_hifloat8(real_of(word, source), modes.saturates_floats, threshold);
        });
    } else if (is_floating(source) && is_floating(dtype)) {
        const bool keeps_nan = modes.keeps_small_nan && (dtype == DType::e4m3 || dtype == DType::e5m2);
        // Only a conversion that can overflow heeds the mode.
        const bool saturates =
            modes.saturates_floats && bits_of(source) >= 16 && !(source == DType::f16 && dtype == DType::bf16);
        each([&](u64 word) {
            const float value = real_of(word, source);
            return element_of(value, dtype, modes.rounding, saturates && !(keeps_nan && value != value));
        });
    } else if (is_floating(source)) {
        each([&](u64 word) { return integer_of(real_of(word, source), range, modes); });
    } else if (is_floating(dtype)) {
        each([&](u64 word) { return element_of(sticky_double(extended(word, source)), dtype, modes.rounding, true); });
    } else {
        const bool saturates = modes.saturates_integers || bits_of(dtype) > bits_of(source);
        each([&](u64 word) { return saturates ? clamp(extended(word, source), range.low, range.high) : word; });
    }
    switch (bits_of(dtype)) {
    case 4:
        for (int i = 0; i + 1 < count; i += 2) static_cast<u8*>(dst)[i / 2] = (words[i] & 15) | words[i + 1] << 4;
        break;
    case 8: write_all<u8>(words, dst, count); break;
    case 16: write_all<u16>(words, dst, count); break;
    case 32: write_all<u32>(words, dst, count); break;
    default: write_all<u64>(words, dst, count);
    }
}

} // namespace ascsim
