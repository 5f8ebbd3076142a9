// Mmad's arithmetic. Each element is summed from zero in the order of k, and then added to C.
// Integer sums always saturate.
#pragma once
#include "kernels/elements.h"
#include "kernels/kernels.h"

namespace ascsim {
namespace {

#ifdef __AVX512F__
constexpr int VECTOR = 16, ROWS = 16;
#elif defined __AVX2__
constexpr int VECTOR = 8, ROWS = 4;
#else
constexpr int VECTOR = 4, ROWS = 2;
#endif
constexpr int PARTS = 16 / VECTOR;
typedef float Floats __attribute__((vector_size(4 * VECTOR), aligned(4)));

// Fusing changes no bit when the product is exact in float.
template <bool is_exact> ASCSIM_INLINE Floats multiply_add(float a, Floats b, Floats sum) {
#ifdef __AVX512F__
    if constexpr (is_exact) return _mm512_fmadd_ps(_mm512_set1_ps(a), b, sum);
#elif defined __AVX2__
    if constexpr (is_exact) return _mm256_fmadd_ps(_mm256_set1_ps(a), b, sum);
#endif
    return sum + a * b;
}

// `a` is a row of ZZ tiles, and `b` is [k][16].
template <class S> void multiply_tile(const float* a, const float* b, s64 first, s64 last, float* __restrict out) {
    constexpr int C0 = 256 / width<S>;
    for (int row = 0; row < 16; row += ROWS) {
        Floats sums[ROWS][PARTS] = {};
        for (uint64_t k = first; k < uint64_t(last); ++k) {
            const float* column = a + k / C0 * 16 * C0 + row * C0 + k % C0;
#pragma GCC unroll 16
            for (int i = 0; i < ROWS * PARTS; ++i) {
                const Floats factors = *(const Floats*)(b + 16 * k + i % PARTS * VECTOR);
                Floats& sum = sums[i / PARTS][i % PARTS];
                sum = multiply_add<!is<S, f32, bf16>>(column[i / PARTS * C0], factors, sum);
            }
        }
#pragma GCC unroll 16
        for (int i = 0; i < ROWS * PARTS; ++i) *(Floats*)(out + row * 16 + i * VECTOR) = sums[i / PARTS][i % PARTS];
    }
}

// hf32 keeps 11 fraction bits.
inline void round_to_hf32(float* values, s64 count, bool ties_to_zero) {
    for (s64 i = 0; i < count; ++i) {
        const u32 bits = __builtin_bit_cast(u32, values[i]);
        if (values[i] == values[i])
            values[i] = __builtin_bit_cast(float, (bits + 0x7FF + (bits >> 12 & !ties_to_zero)) & ~0xFFFu);
    }
}

template <class S> void multiply(const MatrixArgs& x) {
    // Sums of this many 8-bit products are still exact in float.
    constexpr s64 C0 = 256 / width<S>, TILE = 16 * C0, STRETCH = is_float<S> ? 4096 : 1024;
    const s64 a_size = x.m_tiles * x.a_k_tiles * TILE, k_tiles = (x.k + C0 - 1) / C0;
    float *a = x.scratch, *b = a + a_size;
    widen((const S*)x.a, a, a_size);
    if (is<S, f32> && x.hf32) round_to_hf32(a, a_size, x.hf32_ties_to_zero);
    for (s64 n = 0; n < x.n_tiles; ++n) {
        for (s64 k = 0; k < k_tiles; ++k) {
            float tile[TILE];
            widen(advance((const S*)x.b, (k * x.n_tiles + n) * TILE), tile, TILE);
            for (int i = 0; i < C0; ++i)
                for (int j = 0; j < 16; ++j) b[k * TILE + i * 16 + j] = tile[j * C0 + i];
        }
        if (is<S, f32> && x.hf32) round_to_hf32(b, k_tiles * TILE, x.hf32_ties_to_zero);
        for (s64 m = 0; m < x.m_tiles; ++m) {
            for (s64 k = 0; k < x.k; k += STRETCH) {
                float sums[256];
                multiply_tile<S>(a + m * x.a_k_tiles * TILE, b, k, k + STRETCH < x.k ? k + STRETCH : x.k, sums);
                const bool adds = x.accumulate || k;
                auto* c = (std::conditional_t<is_float<S>, float, s32>*)x.c + (n * x.m_tiles + m) * 256;
                if (!adds) __builtin_memset(c, 0, 1024);
                for (int i = 0; i < 256; ++i) {
                    if constexpr (is_float<S>) {
                        c[i] = canonical(c[i] + sums[i]);
                    } else {
                        c[i] = fit<s32>(s64(c[i]) + s32(sums[i]), true);
                    }
                }
                if constexpr (is_float<S>)
                    for (int i = 0; i < 256 && x.saturate_float; ++i)
                        c[i] = c[i] == c[i] ? clamp(c[i], -__FLT_MAX__, __FLT_MAX__) : 0;
            }
        }
    }
}

} // namespace
} // namespace ascsim
