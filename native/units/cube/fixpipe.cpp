// Fixpipe: results leave L0C in strips of 16 columns, through ReLU, quantisation and a change of layout.
#include "units/cube/fixpipe.h"

#include <cmath>

#include "kernels/kernels.h"
#include "units/cube/unit_flags.h"

namespace ascsim {
namespace {

bool has_table(QuantMode_t mode) {
    return mode == VDEQF16 || mode == VQF322B8_PRE || mode == VREQ8 || mode == VQF322F16_PRE || mode == VSHIFTS322S16;
}

// A quantisation word has its scale in bits 31 to 13, a shift in 35 to 32 that bit 36 turns on, and an offset in 45
// to 37. Bit 46 makes bytes signed, whatever the tensor's type.
float quantize(Address element, bool is_integer, bool relu, uint64_t word, bool to_bytes) {
    float value = *at<float>(element);
    if (is_integer) {
        const int32_t whole = *at<int32_t>(element);
        value = word >> 36 & 1 ? std::clamp(whole >> ((word >> 32 & 15) + 1), -32768, 32767) : whole;
    }
    if (relu && value < 0) value = 0;
    value *= std::bit_cast<float>(uint32_t(word) & 0xFFFFE000);
    if (!to_bytes) return value;
    const float lowest = word >> 46 & 1 ? -128 : 0;
    return std::clamp(std::rint(std::clamp(value, -256.0f, 255.0f)) + (int64_t(word << 18) >> 55), lowest,
                      lowest + 255);
}

} // namespace

void convert_strip(Step& step, const fixpipe_params& p, Address target, Address source, const uint64_t* words,
                   bool defined) {
    const QuantMode_t mode = QuantMode_t(p.quantPre);
    const int size = step[0].size();
    const bool is_integer = step[1].dtype == DType::s32;
    const bool only_narrows = mode != NoQuant && mode <= F322BF16 && !p.reluEn && size == 2;
    if (only_narrows)
        kernels->narrow(step[0].dtype, at<float>(source), at(target), p.mSize * 16, step.registers.saturate_float);
    for (int64_t row = 0; row < p.mSize && !only_narrows; ++row) {
        const Address from = source + row * 64, to = target + row * 16 * size;
        if (step[0].dtype == DType::s16) {
            for (int i = 0; i < 16; ++i) {
                const int shift = ((words ? words[i] : p.deqScalar) >> 32 & 15) + 1;
                at<int16_t>(to)[i] = std::clamp(at<int32_t>(from)[i] >> shift, p.reluEn ? 0 : -32768, 32767);
            }
            continue;
        }
        float values[16];
        for (int i = 0; i < 16; ++i) {
            if (mode > F322BF16) {
                values[i] = quantize(from + 4 * i, is_integer, p.reluEn, words ? words[i] : p.deqScalar, size == 1);
            } else {
                const bool is_cut = p.reluEn && (is_integer ? at<int32_t>(from)[i] < 0 : at<float>(from)[i] <= 0);
                std::memcpy(&values[i], is_cut ? "\0\0\0" : at<char>(from + 4 * i), 4);
            }
        }
        if (size == 1) {
            for (int i = 0; i < 16; ++i) at(to)[i] = std::isnan(values[i]) ? 0 : int(values[i]);
        } else {
            mode == NoQuant ? void(std::memcpy(at(to), values, 64))
                            : kernels->narrow(step[0].dtype, values, at(to), 16, step.registers.saturate_float);
        }
    }
    set_defined(target, p.mSize * 16 * size, true);
    for (int64_t i = 0; !defined && i < p.mSize * 16; ++i)
        if (!all_defined(source + 4 * i, 4) || (words && !all_defined(Address(words + i % 16), 8)))
            set_defined(target + i * size, size, false);
}

std::vector<Strip> pieces_of_strip(const fixpipe_params& p, int64_t strip, int size) {
    const int64_t columns = std::min<int64_t>(16, p.nSize - strip * 16), stride = 32 * p.dstStride;
    if (p.nz2ndEn) return {{0, {strip * 16 * size, columns * size, p.mSize, p.dstStride * size}}};
    if (p.isChannelSplit && size == 4) {
        std::vector<Strip> halves;
        for (int half = 0; half * 8 < columns; ++half)
            halves.push_back({32 * half, {(2 * strip + half) * stride, 32, p.mSize, 32}});
        return halves;
    }
    if (size > 1) return {{0, {strip * stride, 16 * size, p.mSize, 16 * size}}};
    // Two strips of bytes merge into one of 32 columns, unless the last is left over.
    const bool is_alone = strip % 2 == 0 && (strip + 1) * 16 >= p.nSize;
    return {{0, {strip / 2 * stride + strip % 2 * 16, 16, p.mSize, is_alone ? 16 : 32}}};
}

// Values only.
static void copy_rows(Address target, Span span, Address source, int64_t pitch) {
    for (; span.count--; target += span.stride, source += pitch)
        span.length == 64 ? std::memcpy(at(target), at(source), 64) : std::memcpy(at(target), at(source), span.length);
}

bool run_fixpipe(Step& step, const fixpipe_params& p) {
    const int64_t matrices = p.nz2ndEn ? p.ndNum : 1, strips = ceil_div(p.nSize, 16);
    if (!matrices || !strips || !p.mSize) return true;
    if (step[2].memory == Memory::L1 && !has_table(QuantMode_t(p.quantPre))) step.fail("parameter.unused_table", 2);
    const std::vector<Strip> first = pieces_of_strip(p, 0, step[0].size());
    if (p.nz2ndEn
            ? p.mSize > 1 && p.dstStride < p.nSize
            : p.nSize * step[0].size() > first[0].span.stride && 32 * p.dstStride < p.mSize * first[0].span.stride)
        step.report("overlap.destination", 0);
    std::vector<Span> spans;
    for (int64_t matrix = 0; matrix < matrices; ++matrix)
        spans.push_back({matrix * p.srcNdStride * 1024, p.mSize * 64, strips, p.srcStride * 64});
    const UnitFlags flags(step, p.unitFlag, 1, spans);
    if (!flags.acquire()) return false;
    bool defined = step.read(1, spans);

    const uint64_t* table = nullptr;
    if (has_table(QuantMode_t(p.quantPre))) {
        const int64_t offset = step[2].memory == Memory::FB ? step.registers.quant_address : 0;
        defined &= step.read(2, {offset, p.nSize * 8}) && p.nSize % 16 == 0;
        // The whole table is loaded first, so the result may overwrite it.
        table = at<uint64_t>(step.core.staging() + MEMORY_WINDOW);
        copy_bytes(Address(table), step[2].address + offset, strips * 16 * 8);
        // It passes through the start of the Fixpipe buffer, a long one in parts of 128 columns.
        for (int64_t done = 0, part = strips > 16 ? 8 : 16; step[2].memory == Memory::L1 && done < strips;
             done += part) {
            const Address start = step.core.base(Memory::FB), size = std::min(part, strips - done) * 128;
            copy_bytes(start, Address(table) + done * 128, size);
            Address& touched = step.core.touched[int(Memory::FB)];
            touched = std::max(touched, start + size);
        }
    }
    const int size = step[0].size();
    spans.clear();
    for (int64_t matrix = 0; matrix < matrices; ++matrix) {
        const int64_t offset = matrix * p.dstNdStride * size;
        if (p.nz2ndEn) spans.push_back({offset, p.nSize * size, p.mSize, p.dstStride * size});
        for (int64_t strip = 0; strip < strips && !p.nz2ndEn; ++strip)
            for (const Strip& piece : pieces_of_strip(p, strip, size)) spans.push_back(piece.span);
    }
    step.write(0, spans);

    const bool is_plain = defined && p.nz2ndEn && !step.registers.atomic_op;
    for (int64_t matrix = 0; matrix < matrices; ++matrix) {
        for (int64_t strip = 0; strip < strips; ++strip) {
            Address rows = step[1].address + matrix * p.srcNdStride * 1024 + strip * p.srcStride * 64;
            if (p.quantPre != NoQuant || p.reluEn)
                convert_strip(step, p, step.core.staging(), std::exchange(rows, step.core.staging()),
                              table ? table + strip * 16 : nullptr, defined);
            for (const auto& [skip, span] : pieces_of_strip(p, strip, size)) {
                const int64_t offset = matrix * p.dstNdStride * size + span.offset;
                if (is_plain) copy_rows(step[0].address + offset, span, rows + skip, 16 * size);
                for (int64_t row = 0; row < p.mSize && !is_plain; ++row)
                    step.deliver(offset + row * span.stride, rows + row * 16 * size + skip, span.length);
            }
        }
    }
    for (const Span& span : is_plain ? Spans(spans) : Spans())
        for (int64_t run = 0; run < span.count; ++run)
            set_defined(step[0].address + span.offset + run * span.stride, span.length, true);
    flags.release();
    return true;
}

} // namespace ascsim
