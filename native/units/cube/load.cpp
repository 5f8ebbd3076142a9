// Loads into L0A and L0B.
#include "units/cube/fractals.h"

namespace ascsim {
namespace {

// Interleaving the halves of eight rows three times over transposes them.
void transpose_8_by_8(Address to, Address from) {
    typedef uint16_t Row __attribute__((vector_size(16), aligned(1)));
    Row rows[8], next[8];
    for (int i = 0; i < 8; ++i) rows[i] = *reinterpret_cast<Row*>(from + 32 * i);
    for (int round = 0; round < 3; ++round) {
#pragma GCC unroll 4
        for (int i = 0; i < 4; ++i) {
            const Row a = rows[i], b = rows[i + 4];
            next[2 * i] = Row{a[0], b[0], a[1], b[1], a[2], b[2], a[3], b[3]};
            next[2 * i + 1] = Row{a[4], b[4], a[5], b[5], a[6], b[6], a[7], b[7]};
        }
        for (int i = 0; i < 8; ++i) rows[i] = next[i];
    }
    for (int i = 0; i < 8; ++i) *reinterpret_cast<Row*>(to + 32 * i) = rows[i];
}

template <int bits> void transpose(Square to, Square from, bool defined) {
    constexpr int side = bits == 32 ? 16 : 256 / bits, size = (bits + 7) / 8;
    for (int row = 0; row < side && bits == 16; row += 8)
        for (const int column : {0, 8}) transpose_8_by_8(to.place<bits>(row, column), from.place<bits>(column, row));
    for (int row = 0; row < side && bits != 16; ++row) {
        for (int column = 0; column < side; ++column) {
            const Address source = from.place<bits>(column, row), target = to.place<bits>(row, column);
            if constexpr (bits == 4) {
                const int nibble = *at(source) >> row % 2 * 4 & 15;
                *at(target) = column % 2 ? *at(target) | nibble << 4 : nibble;
            } else {
                std::memcpy(at(target), at(source), size);
            }
        }
    }
    for (int fractal = 0; fractal < side * side * bits / 8 / FRACTAL; ++fractal)
        set_defined(to.start + fractal * to.fractal_stride, FRACTAL, true);
    for (int row = 0; row < side && !defined; ++row)
        for (int column = 0; column < side; ++column)
            if (!all_defined(from.place<bits>(column, row), size))
                set_defined(to.place<bits>(row, column), size, false);
}

} // namespace

void transpose_square(int bits, Square to, Square from, bool defined) {
    (bits == 4    ? transpose<4>
     : bits == 8  ? transpose<8>
     : bits == 16 ? transpose<16>
                  : transpose<32>)(to, from, defined);
}

bool run_load_2d(Step& step, const load_2d_params& p) {
    if (p.ifTranspose && (step[0].bits() != 16 || step[1].memory != Memory::L1)) step.fail("parameter.transpose", 1);
    const bool descends = p.addrMode && step[0].memory == Memory::L1;
    if (!descends) step.note_ignored(p.addrMode);
    const Span from{p.startIndex * FRACTAL, FRACTAL, p.repeatTimes, (descends ? -FRACTAL : FRACTAL) * p.srcStride};
    const Span to{0, FRACTAL, p.repeatTimes, (1 + p.dstGap) * FRACTAL};
    const bool defined = step.read(1, from);
    step.write(0, to);
    for (int64_t i = 0; i < p.repeatTimes; ++i) {
        const Address source = step[1].address + from.offset + i * from.stride,
                      target = step[0].address + i * to.stride;
        p.ifTranspose ? transpose<16>({target}, {source}, defined) : copy_bytes(target, source, FRACTAL);
    }
    return true;
}

bool run_load_transposed(Step& step, const load_transposed_params& p) {
    const int bits = step[0].bits(), fractals = bits == 16 ? 1 : bits == 4 ? 4 : 2;
    const int64_t square = fractals * FRACTAL, fractal_stride = (1 + p.dstFracGap) * FRACTAL;
    step.note_ignored(p.addrMode);
    const Span from{p.startIndex * square, square, p.repeatTimes, square * p.srcStride};
    std::vector<Span> to;
    for (int i = 0; i < fractals; ++i)
        to.push_back({i * fractal_stride, FRACTAL, p.repeatTimes, (1 + p.dstGap) * FRACTAL});
    const bool defined = step.read(1, from);
    step.write(0, to);
    for (int64_t i = 0; i < p.repeatTimes; ++i)
        transpose_square(bits, {step[0].address + i * to[0].stride, fractal_stride},
                         {step[1].address + from.offset + i * from.stride, FRACTAL}, defined);
    return true;
}

bool run_load_sparse(Step& step, const load_sparse_params& p) {
    // Each element has a 2-bit index, which goes to a memory of its own beside L0B.
    constexpr int64_t INDICES = FRACTAL / 4;
    step.read(1, {p.startIndex * FRACTAL, p.repeatTimes * FRACTAL});
    step.read(2, {p.startIndex * INDICES, p.repeatTimes * INDICES});
    step.write(0, {0, p.repeatTimes * FRACTAL});
    if (!p.repeatTimes) return true;
    copy_bytes(step[0].address, step[1].address + p.startIndex * FRACTAL, p.repeatTimes * FRACTAL);
    copy_bytes(step.core.info.base + SPARSE_INDEX_OFFSET + (step[0].address - step.origin(0)) / 4,
               step[2].address + p.startIndex * INDICES, p.repeatTimes * INDICES);
    return true;
}

bool run_load_3d(Step& step, const load_3d_params& p) {
    const Registers& registers = step.registers;
    const Unfolded map(step, p);
    if (map.is_empty() || !p.mExtension || !p.kExtension || !registers.load_repeat_times) return true;
    step.note_ignored(p.enSmallK);
    const int bits = step[0].bits(), c0 = 256 / bits;
    const bool to_b = step[0].memory == Memory::L0B, transposes = to_b || p.enTranspose;
    if (transposes && bits < 16) step.fail("parameter.transpose_3d", 0);
    if (p.channelSize * bits % 32 || p.kStartPt % c0) step.fail("parameter.channels", -1, {{"unit", c0}});

    // Repeats lie side by side in one larger matrix.
    const bool repeats_columns = registers.load_repeat_mode;
    const int64_t own_rows = ceil_div(p.mExtension, 16), own_columns = ceil_div(p.kExtension, c0);
    const int64_t rows = own_rows * (repeats_columns ? 1 : registers.load_repeat_times);
    const int64_t columns = own_columns * (repeats_columns ? registers.load_repeat_times : 1);
    // A b32 square takes two fractals. L0B gets only as many rows of 8 as the extension covers.
    const int64_t pair = transposes ? bits / 16 : 1, squares = ceil_div(columns, pair);
    const bool drops_last = to_b && pair == 2 && (p.mExtension - 1) % 16 < 8;
    step.write(0, {0, (rows * pair - drops_last) * squares * FRACTAL});

    const auto for_each_piece = [&](auto use) {
        for (int64_t column = 0; column < columns; ++column) {
            const int64_t k =
                p.kStartPt + (column % own_columns + column / own_columns * registers.load_repeat_stride) * c0;
            for (int64_t row = 0; row < rows * 16; ++row) {
                const int64_t own = row % (own_rows * 16),
                              m = p.mStartPt + own + row / (own_rows * 16) * registers.load_repeat_stride * 16;
                const int64_t place = (row / 16 * squares * pair + column) * FRACTAL + row % 16 * 32;
                if (own < p.mExtension)
                    map.for_each_piece(m, k, [&](int64_t offset, int64_t position, int64_t size) {
                        use(offset, place + position, size);
                    });
            }
        }
    };
    struct Piece {
        int64_t offset, place, size;
    };
    std::vector<Piece> pieces;
    std::vector<Span> spans;
    if (map.is_matrix()) {
        const int64_t first = p.kStartPt / c0 * map.strip_bytes() + p.mStartPt * 32;
        spans.push_back({first, p.mExtension * 32, columns, map.strip_bytes()});
        for (int64_t row = 0; row < rows; ++row)
            for (int64_t column = 0; column < columns; ++column)
                pieces.push_back({first + column * map.strip_bytes() + row * FRACTAL,
                                  (row * squares * pair + column) * FRACTAL,
                                  std::min(FRACTAL, (p.mExtension - row * 16) * 32)});
    } else {
        for_each_piece([&](int64_t offset, int64_t place, int64_t size) {
            pieces.push_back({offset, place, size});
            if (offset == Unfolded::PADDING) return;
            const bool follows = !spans.empty() && spans.back().offset + spans.back().length == offset;
            follows ? void(spans.back().length += size) : spans.push_back({offset, size});
        });
    }
    const bool defined = step.read(1, spans);

    if (map.is_matrix() && p.mExtension % 16 == 0 && pair == 1) {
        for (int64_t row = 0; row < rows; ++row) {
            for (int64_t column = 0; column < columns; ++column) {
                const Address source = step[1].address + pieces[row * columns + column].offset;
                const Address target =
                    step[0].address + (transposes && !to_b ? column * rows + row : row * columns + column) * FRACTAL;
                transposes ? transpose<16>({target}, {source}, defined) : copy_bytes(target, source, FRACTAL);
            }
        }
        return true;
    }
    const Address matrix = transposes ? step.core.staging() : step[0].address;
    const int64_t size = rows * squares * pair * FRACTAL;
    std::memset(at(matrix), 0, size);
    set_defined(matrix, size, true);
    const int64_t padding = bits == 4 ? (registers.load_pad & 15) * 0x11 : registers.load_pad, element = step[0].size();
    for (const auto& [offset, place, length] : pieces) {
        if (offset != Unfolded::PADDING) copy_bytes(matrix + place, step[1].address + offset, length);
        for (int64_t i = 0; offset == Unfolded::PADDING && i < length; i += element)
            std::memcpy(at(matrix + place + i), &padding, element);
    }
    for (int64_t row = 0; row < rows && transposes; ++row) {
        for (int64_t column = 0; column < squares; ++column) {
            const Address turned = matrix + size;
            transpose_square(bits, {turned, FRACTAL}, {matrix + (row * squares + column) * pair * FRACTAL, FRACTAL},
                             defined);
            for (int64_t part = row * pair; part < std::min((row + 1) * pair, rows * pair - drops_last); ++part)
                copy_bytes(step[0].address + (to_b ? part * squares + column : column * rows * pair + part) * FRACTAL,
                           turned + part % pair * FRACTAL, FRACTAL);
        }
    }
    return true;
}

} // namespace ascsim
