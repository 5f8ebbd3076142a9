// Fixpipe of dav-3510. It adds columns as a layout, floats of 8 bits, and the UB of either vector core as a target.
#include "ascsim/dav3510/rounding.h"
#include "units/cube/fixpipe.h"
#include "units/cube/unit_flags.h"
#include "units/partners.h"

namespace ascsim {
namespace {

using AscendC::CO2Layout;

// This chip has no shift before the scale.
constexpr uint64_t SHIFT_BITS = 0x1Full << 32;

bool has_table(QuantMode_t mode) {
    constexpr QuantMode_t MODES[] = {VDEQF16,        VQF322B8_PRE,         VREQ8,         VQF322F16_PRE,
                                     VQF322BF16_PRE, VQF322F32_PRE,        VQF322FP8_PRE, VQF322HIF8_PRE,
                                     VQS322BF16_PRE, VQF322HIF8_PRE_HYBRID};
    return std::ranges::count(MODES, mode);
}

// The rows of one strip, in the destination's type.
Address converted(Step& step, const fixpipe_params& p, Address rows, const uint64_t* words, bool defined) {
    if (p.quantPre == NoQuant && !p.reluEn) return rows;
    const Address target = step.core.staging();
    const DType dtype = step[0].dtype;
    if (dtype != DType::e4m3 && dtype != DType::hif8)
        return convert_strip(step, p, target, rows, words, defined), target;

    const Address floats = target + MEMORY_WINDOW / 4;
    step[0].dtype = DType::f32, convert_strip(step, p, floats, rows, words, defined), step[0].dtype = dtype;
    const bool is_hybrid = p.quantPre == QF322HIF8_PRE_HYBRID || p.quantPre == VQF322HIF8_PRE_HYBRID;
    for (int64_t i = 0; i < p.mSize * 16; ++i) {
        const Threshold threshold = is_hybrid ? Threshold::of_float(at<uint32_t>(floats)[i]) : Threshold{};
        const float value = at<float>(floats)[i];
        const bool saturates = step.registers.saturate_float && (value == value || !step.registers.keeps_small_nan);
        at(target)[i] = dtype == DType::hif8 ? float_to_hifloat8(value, saturates, threshold)
                                             : encoded(value, E4M3, AscendC::RoundMode::CAST_RINT, saturates);
        set_defined(target + i, 1, all_defined(floats + 4 * i, 4));
    }
    return target;
}

// `rows` is the first of those that go to this target, and `p` has their number.
void write_part(Step& step, const move_results_params& given, const fixpipe_params& p, Address rows, int64_t partner,
                const uint64_t* table, bool defined) {
    const bool has_columns = CO2Layout(given.layout) == CO2Layout::COLUMN_MAJOR;
    const int size = step[0].size();
    const int64_t strips = ceil_div(p.nSize, 16);
    std::vector<Span> spans;
    for (int64_t matrix = 0; matrix < p.ndNum; ++matrix) {
        const int64_t offset = matrix * p.dstNdStride * size;
        if (has_columns) spans.push_back({offset, p.mSize * size, p.nSize, p.dstStride * size});
        if (p.nz2ndEn) spans.push_back({offset, p.nSize * size, p.mSize, p.dstStride * size});
        for (int64_t strip = 0; strip < strips && CO2Layout(given.layout) == CO2Layout::NZ; ++strip)
            for (const Strip& piece : pieces_of_strip(p, strip, size)) spans.push_back(piece.span);
    }
    if (step[0].memory != Memory::UB) {
        step.write(0, spans);
    } else if (!write_to_partner(step, partner, spans)) {
        return;
    }
    const Address line = step.core.staging() + MEMORY_WINDOW / 2, picked = line + MEMORY_WINDOW / 4;
    for (int64_t matrix = 0; matrix < p.ndNum; ++matrix)
        for (int64_t strip = 0; strip < strips; ++strip) {
            Address source = rows + (matrix * p.srcNdStride + strip * p.srcStride) * 64;
            if (has_columns && given.srcRowStride != 1) {
                for (int64_t row = 0; row < p.mSize; ++row)
                    copy_bytes(picked + row * 64, source + row * given.srcRowStride * 64, 64);
                source = picked;
            }
            source = converted(step, p, source, table ? table + strip * 16 : nullptr, defined);
            const int64_t offset = matrix * p.dstNdStride * size;
            for (int64_t n = strip * 16; has_columns && n < std::min(p.nSize, strip * 16 + 16); ++n) {
                for (int64_t row = 0; row < p.mSize; ++row)
                    copy_bytes(line + row * size, source + (row * 16 + n % 16) * size, size);
                step.deliver(offset + n * p.dstStride * size, line, p.mSize * size);
            }
            if (has_columns) continue;
            for (const auto& [skip, span] : pieces_of_strip(p, strip, size))
                for (int64_t row = 0; row < p.mSize; ++row)
                    step.deliver(offset + span.offset + row * span.stride, source + row * 16 * size + skip,
                                 span.length);
        }
}

} // namespace

bool run_move_results(Step& step, const move_results_params& given) {
    const CO2Layout layout = CO2Layout(given.layout);
    const QuantMode_t mode = QuantMode_t(given.quantPre);
    const int size = step[0].size();
    fixpipe_params p{};
    p.nSize = given.nSize, p.mSize = given.mSize, p.srcStride = given.srcStride, p.reluEn = given.reluEn;
    p.quantPre = mode, p.deqScalar = given.deqScalar & ~SHIFT_BITS, p.nz2ndEn = layout == CO2Layout::ROW_MAJOR;
    p.ndNum = layout == CO2Layout::NZ ? 1 : given.ndNum, p.srcNdStride = given.srcNdStride;
    p.dstNdStride = given.dstNdStride, p.isChannelSplit = given.isChannelSplit && step[0].memory == Memory::GM;
    p.dstStride = layout == CO2Layout::NZ ? given.dstStride * size / 32 : given.dstStride;
    if (!p.ndNum || !p.nSize || !p.mSize) return true;

    if (step[2].memory == Memory::L1 && !has_table(mode)) step.fail("parameter.unused_table", 2);
    if (layout == CO2Layout::NZ && given.dstStride * size % 32)
        step.fail("cube.strip_stride", 0, {{"unit", 32 / size}});
    const int64_t halves = step[0].memory == Memory::UB ? given.dualDstCtl : 0;
    if (halves && (mode != NoQuant || p.reluEn || layout == CO2Layout::COLUMN_MAJOR ||
                   (halves == 1 ? p.mSize % 2 : p.nSize % 32)))
        step.fail("cube.two_targets", -1);

    const int64_t strips = ceil_div(p.nSize, 16),
                  row_stride = layout == CO2Layout::COLUMN_MAJOR ? given.srcRowStride : 1;
    if (!row_stride) step.fail("cube.row_stride", -1);
    std::vector<Span> spans;
    for (int64_t matrix = 0; matrix < p.ndNum; ++matrix) {
        const int64_t offset = matrix * p.srcNdStride * 64;
        if (row_stride == 1) spans.push_back({offset, p.mSize * 64, strips, p.srcStride * 64});
        for (int64_t strip = 0; strip < strips && row_stride != 1; ++strip)
            spans.push_back({offset + strip * p.srcStride * 64, 64, p.mSize, row_stride * 64});
    }
    const UnitFlags flags(step, given.unitFlag, 1, spans);
    if (!flags.acquire()) return false;
    bool defined = step.read(1, spans);

    uint64_t* table = nullptr;
    if (has_table(mode)) {
        const int64_t offset = step[2].memory == Memory::FB ? step.registers.quant_address : 0;
        defined &= step.read(2, {offset, p.nSize * 8}) && p.nSize % 16 == 0;
        table = at<uint64_t>(step.core.staging() + MEMORY_WINDOW);
        copy_bytes(Address(table), step[2].address + offset, strips * 16 * 8);
        for (int64_t i = 0; i < strips * 16; ++i) table[i] &= ~SHIFT_BITS;
    }
    if (halves) (halves == 1 ? p.mSize : p.nSize) /= 2;
    const int64_t pitch = pieces_of_strip(p, 0, size)[0].span.stride;
    if (layout == CO2Layout::NZ ? p.nSize * size > pitch && 32 * p.dstStride < p.mSize * pitch
        : p.nz2ndEn             ? p.mSize > 1 && p.dstStride < p.nSize
                                : p.nSize > 1 && p.dstStride < p.mSize)
        step.report("overlap.destination", 0);
    const Address target = step[0].address, second = halves == 1 ? p.mSize * 64 : p.nSize / 16 * p.srcStride * 64;
    for (int part = 0; part <= bool(halves); ++part) {
        step[0].address = target;
        write_part(step, given, p, step[1].address + part * second, halves ? part : given.subBlockId, table, defined);
    }
    flags.release();
    return true;
}

} // namespace ascsim
