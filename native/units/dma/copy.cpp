// Copies between memories, and the atomic unit in front of GM.
#include <cmath>
#include <numeric>

#include "cores/step.h"
#include "kernels/kernels.h"

namespace ascsim {
namespace {

template <class T> void combine(AtomicOp operation, T* old, const T* given, int64_t count) {
    using Sum = std::conditional_t<std::is_integral_v<T>, int64_t, T>;
    for (int64_t i = 0; i < count; ++i) {
        // NaN wins, and plus zero is above minus zero.
        const bool is_above = given[i] == old[i] ? std::signbit(old[i]) : given[i] > old[i];
        const bool wins = given[i] != given[i] || (old[i] == old[i] && is_above == (operation == AtomicOp::MAX));
        old[i] = operation == AtomicOp::ADD ? T(Sum(old[i]) + given[i]) : wins ? given[i] : old[i];
    }
}

void deliver_atomically(const Registers& registers, Address target, Address source, int64_t size) {
    const AtomicOp operation = AtomicOp(registers.atomic_op);
    const DType dtype = DType(registers.atomic_type);
    const int element = bits_of(dtype) / 8;
    const int64_t count = size / element;
    if (dtype == DType::s8) {
        combine(operation, at<int8_t>(target), at<int8_t>(source), count);
    } else if (dtype == DType::s16) {
        combine(operation, at<int16_t>(target), at<int16_t>(source), count);
    } else if (dtype == DType::s32) {
        combine(operation, at<int32_t>(target), at<int32_t>(source), count);
    } else {
        for (int64_t done = 0; done < count; done += 256) {
            float old[256], given[256];
            const int64_t part = std::min<int64_t>(256, count - done);
            kernels->widen(dtype, at(target + done * element), old, part);
            kernels->widen(dtype, at(source + done * element), given, part);
            combine(operation, old, given, part);
            kernels->narrow(dtype, old, at(target + done * element), part, registers.saturate_float);
        }
    }
    if (all_defined(source, size)) return;
    for (int64_t offset = 0; offset < size; offset += element)
        if (!all_defined(source + offset, element)) set_defined(target + offset, element, false);
}

void fill(Address target, int64_t bytes, uint64_t value, int size, bool defined) {
    for (int64_t offset = 0; offset < bytes; offset += size) std::memcpy(at(target + offset), &value, size);
    set_defined(target, bytes, defined);
}

// Ascend C moves 64-bit elements as pairs of words, and so pads with words. Tile graphs pad with whole elements.
void pad_into_ub(Step& step, const copy_pad_params& p, int64_t dst_offset, int64_t src_offset) {
    const int size = std::min(step[0].size(), p.inWords ? 4 : 8);
    const int64_t left = p.leftPadding * step[0].size(), right = p.rightPadding * step[0].size();
    const int64_t padded = round_up(left + p.blockLen + right, 32);
    const Span from{src_offset, p.blockLen, p.blockCount, p.blockLen + p.srcStride};
    const Span to{dst_offset, padded, p.blockCount, padded + 32 * p.dstStride};
    step.read_to_move(1, from);
    step.write(0, to);
    for (int64_t burst = 0; burst < p.blockCount; ++burst) {
        const Address source = step[1].address + src_offset + burst * from.stride;
        const Address place = step[0].address + dst_offset + burst * to.stride;
        uint64_t value = p.isPad ? p.paddingValue : step.registers.pad_value_set ? step.registers.pad_value : ~0ull;
        bool defined = p.isPad || step.registers.pad_value_set;
        if (!left && !right) std::memcpy(&value, at(source), size), defined = all_defined(source, size);
        const int64_t rest = (left + p.blockLen) / size * size;
        fill(place, left, value, size, defined);
        fill(place + rest, padded - rest, value, size, defined);
        copy_bytes(place + left, source, p.blockLen);
    }
}

// UB has no unit for this. The vendor makes it of padded copies, with a layout that docs/supported.md describes.
void nd_to_nz_in_ub(Step& step, const nd_to_nz_params& p) {
    constexpr int64_t BATCH = 255;
    const int size = step[0].size();
    // Only on dav-2201 do floats have a form of their own.
    const bool is_float = step[0].dtype == DType::f32 && !step.core.chip.has_vector_functions;
    const int64_t width = is_float ? 16 : 32 / size;
    bool differs = p.ndNum > 1 || p.srcNdMatrixStride || p.dstNzMatrixStride || (is_float && p.dValue > 8) ||
                   p.dValue * size % 32 ||
                   (p.nValue > BATCH && (p.srcDValue != p.dValue || p.dstNzNStride * 32 != width * size));
    for (int64_t strip = 0; strip * width < p.dValue; ++strip) {
        const int64_t columns = std::min(width, p.dValue - strip * width);
        copy_pad_params copy{};
        copy.blockLen = columns * size, copy.srcStride = uint32_t((p.srcDValue - columns) * size);
        copy.dstStride = !is_float         ? std::max<int64_t>(p.dstNzNStride / 32 - 1, 0)
                         : columns < width ? (width - columns) / 8
                                           : uint32_t(p.dstNzNStride - 2);
        differs |= p.nValue > 1 && ceil_div(copy.blockLen, 32) + copy.dstStride != p.dstNzNStride;
        if (differs && !strip) step.report("parameter.nz_in_ub", -1);
        const int64_t to = p.dstNzMatrixStride + uint16_t(strip * p.dstNzC0Stride * 32 / size);
        if (to * size % 32)
            step.report("access.misaligned", 0,
                        {{"address", step[0].address - step.origin(0) + to * size}, {"alignment", 32}});
        for (int64_t row = 0; row < p.nValue; row += BATCH) {
            copy.blockCount = std::min(BATCH, p.nValue - row);
            pad_into_ub(step, copy, (to + row * width) * size,
                        (p.srcNdMatrixStride + strip * width + row * p.dValue) * size);
        }
    }
}

// The plain DataCopy of every architecture, which alone also copies inside UB.
bool moves_whole_blocks(const OpInfo& info) {
    return std::ranges::any_of(info.routes,
                               [](const auto& to) { return to.dst == Memory::UB && to.src == Memory::UB; });
}

// Whether two of `strips` times `rows` blocks fall on the same place.
bool blocks_collide(int64_t strips, int64_t strip_stride, int64_t rows, int64_t row_stride) {
    if (!strip_stride || !row_stride) return (!strip_stride && strips > 1) || (!row_stride && rows > 1);
    const int64_t common = std::gcd(strip_stride, row_stride);
    return row_stride / common < strips && strip_stride / common < rows;
}

} // namespace

void Step::deliver(int64_t offset, Address source, int64_t size, int operand) {
    const Tensor& dst = operands[operand];
    const Address target = dst.address + offset;
    const bool is_atomic = dst.allocation && registers.atomic_op;
    if (is_atomic && !all_defined(target, size)) {
        // Fresh device memory tends to hold zeros, and programs do get by on that.
        for (const UndefinedBytes& bytes : core.device.memory.undefined_bytes(target, size)) {
            if (bytes.site) continue;
            report("uninitialized.atomic", operand, {{"low", bytes.first}, {"high", bytes.last}});
            set_defined(dst.allocation->start + bytes.first, bytes.last - bytes.first, true);
        }
    }
    // An output larger than the host's caches is gone from them by the time that it is read.
    const bool is_for_later = dst.allocation && dst.allocation->size() > 32 << 20 && size >= 256;
    is_atomic ? deliver_atomically(registers, target, source, size) : copy_bytes(target, source, size, is_for_later);
    if (!dst.allocation || !core.chip.check || all_defined(is_atomic ? target : source, size)) return;
    const uint32_t defined = size == 32 && !is_atomic && moves_whole_blocks(info) ? defined_bits(target, 32) : 0;
    dst.allocation->taint(target, size, site, defined && !(defined & (defined + 1)));
}

bool run_copy(Step& step, const copy_params& p) {
    const Memory target = step[0].memory;
    const int64_t unit = target == Memory::BT ? 64 : target == Memory::FB ? 128 : 32;
    // A count takes each int4 for a whole byte.
    const int64_t wanted = p.useCount ? p.count * step[1].size() : p.blockLen * unit, length = wanted / unit * unit;
    if (length != wanted) step.report("parameter.copy_count", 1, {{"wanted", wanted}, {"unit", unit}});
    const int64_t bursts = p.useCount ? 1 : p.blockCount;
    if (!length || !bursts) return true;

    const bool widens = target == Memory::BT && step[0].dtype == DType::f32 && step[1].dtype == DType::f16;
    if (target != Memory::BT && step[0].size() != step[1].size())
        step.fail("operand.route_type", -1,
                  {{"dst", int(target)}, {"src", int(step[1].memory)}, {"type0", int(step[0].dtype)}});
    const Span from{0, length, bursts, length + 32 * p.srcStride};
    const Span to{0, length << widens, bursts, (length << widens) + unit * p.dstStride};
    step.read_to_move(1, from);
    step.write(0, to);
    for (const int operand : {0, 1})
        if (step[operand].memory == Memory::GM && step[!operand].memory == Memory::UB)
            step.require_alignment(operand, step[operand].size());
    if (from.stride == length && to.stride == length && !widens)
        return step.deliver(0, step[1].address, length * bursts), true;
    for (int64_t burst = 0; burst < bursts; ++burst) {
        const Address source = step[1].address + burst * from.stride, place = step[0].address + burst * to.stride;
        if (!widens) {
            step.deliver(burst * to.stride, source, length);
            continue;
        }
        kernels->widen(DType::f16, at(source), at<float>(place), length / 2);
        for (int64_t i = 0; i < length / 2; ++i) set_defined(place + 4 * i, 4, all_defined(source + 2 * i, 2));
    }
    return true;
}

bool run_copy_pad(Step& step, const copy_pad_params& p) {
    if (!p.blockLen || !p.blockCount) return true;
    const int size = step[0].size();
    if (p.blockLen % size) step.report("parameter.copy_length", 1, {{"wanted", p.blockLen}, {"unit", size}});
    const int64_t left = p.leftPadding * size, right = p.rightPadding * size;
    if (left > 32 || right > 32) step.report("parameter.padding", -1, {{"wanted", std::max(left, right)}});
    const int64_t padded = round_up(left + p.blockLen + right, 32);
    if (step[0].memory == Memory::GM) {
        const Span from{0, p.blockLen, p.blockCount, padded + 32 * p.srcStride};
        const Span to{0, p.blockLen, p.blockCount, p.blockLen + p.dstStride};
        step.read_to_move(1, from);
        step.write(0, to);
        for (int64_t burst = 0; burst < p.blockCount; ++burst)
            step.deliver(burst * to.stride, step[1].address + burst * from.stride, p.blockLen);
        return true;
    }

    if (p.isPad && size == 8 && p.paddingValue) step.report("parameter.padding_value", -1);
    return pad_into_ub(step, p, 0, 0), true;
}

bool run_nd_to_nz(Step& step, const nd_to_nz_params& p) {
    // Pairs of int4 elements are counted as one.
    const int size = step[0].size();
    const int64_t row = p.dValue * size, strips = ceil_div(row, 32), src_stride = p.srcDValue * size;
    if (!row || !p.nValue || !p.ndNum) return true;
    if (step[0].memory == Memory::UB) return nd_to_nz_in_ub(step, p), true;
    if (blocks_collide(strips, p.dstNzC0Stride, p.nValue, p.dstNzNStride)) step.report("overlap.destination", 0);
    std::vector<Span> spans(strips);
    step.work.transfer.flags = TO_NZ;
    for (int64_t matrix = 0; matrix < p.ndNum; ++matrix) {
        const int64_t from = matrix * p.srcNdMatrixStride * size, to = matrix * p.dstNzMatrixStride * size;
        const bool defined = step.read(1, {from, row, p.nValue, src_stride});
        for (int64_t strip = 0; strip < strips; ++strip)
            spans[strip] = {to + strip * p.dstNzC0Stride * 32, 32, p.nValue, p.dstNzNStride * 32};
        step.write(0, spans);
        const bool marks_strips = defined && p.dstNzNStride == 1;
        const int64_t whole = marks_strips ? row / 32 : 0, strip_stride = p.dstNzC0Stride * 32;
        for (int64_t n = 0; n < p.nValue; ++n) {
            const uint8_t* line = at(step[1].address + from + n * src_stride);
            // Rows lie too far apart for the host to foresee.
            for (int64_t ahead = 0; ahead < row; ahead += 64) __builtin_prefetch(line + 6 * src_stride + ahead);
            uint8_t* first = at(step[0].address + to + n * 32);
            for (int64_t strip = 0; strip < whole; ++strip)
                std::memcpy(first + strip * strip_stride, line + strip * 32, 32);
            for (int64_t strip = whole; strip < strips; ++strip) {
                const Address source = step[1].address + from + n * src_stride + strip * 32;
                const Address place = step[0].address + spans[strip].offset + n * spans[strip].stride;
                const int64_t length = std::min<int64_t>(32, row - strip * 32);
                if (length < 32) fill(place, 32, 0, 8, true);
                copy_bytes(place, source, length);
            }
        }
        for (int64_t strip = 0; strip < strips && marks_strips; ++strip)
            set_defined(step[0].address + spans[strip].offset, p.nValue * 32, true);
    }
    return true;
}

bool run_fill(Step& step, const fill_params& p) {
    const int64_t unit = step[0].memory == Memory::L1 ? 32 : 512;
    const Span span{0, p.blockNum * unit, p.repeatTimes, (p.blockNum + p.dstGap) * unit};
    step.write(0, span);
    for (int64_t repeat = 0; repeat < span.count && span.length; ++repeat)
        fill(step[0].address + repeat * span.stride, span.length, p.initValue, step[0].size(), true);
    return true;
}

} // namespace ascsim
