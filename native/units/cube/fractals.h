// What the loads into L0A and L0B share. A fractal is 16 rows of 32 bytes.
#pragma once
#include "cores/step.h"

namespace ascsim {

constexpr int64_t FRACTAL = 512;

// The 32-byte rows of a square block of elements: fractals are stacked for narrow types, and side by side for b32.
struct Square {
    Address start;
    int64_t fractal_stride;

    template <int bits> Address place(int row, int column) const {
        const int fractal = bits == 32 ? column / 8 : row / 16;
        return start + fractal * fractal_stride + row % 16 * 32 + column * bits / 8 % 32;
    }
};

void transpose_square(int bits, Square to, Square from, bool defined);

// The feature map in L1, unfolded into a matrix: a row for each window, and columns in the order (c1, kh, kw, c0).
class Unfolded {
public:
    Unfolded(Step& step, const load_3d_params& p)
        : step_(step), p_(p), bits_(step[1].bits()), filter_width_(p.filterW + 256 * p.filterSizeW),
          filter_height_(p.filterH + 256 * p.filterSizeH) {
        const uint64_t shape = p.fMatrixCtrl ? step.registers.fmatrix_right : step.registers.fmatrix_left;
        width_ = uint16_t(shape), height_ = uint16_t(shape >> 16), left_ = uint8_t(shape >> 32),
        top_ = uint8_t(shape >> 48), pads_right_ = uint8_t(shape >> 40);
        const auto windows = [](int64_t room, int64_t filter, int64_t dilation, int64_t stride) {
            return std::max<int64_t>(room - dilation * (filter - 1) - 1, 0) / std::max<int64_t>(stride, 1) + 1;
        };
        across_ = windows(width_ + left_ + uint8_t(shape >> 40), filter_width_, p.dilationFilterW, p.strideW);
        down_ = windows(height_ + top_ + uint8_t(shape >> 56), filter_height_, p.dilationFilterH, p.strideH);
    }

    bool is_empty() const { return !width_ || !height_ || !p_.channelSize || !filter_width_ || !filter_height_; }

    // One row of pixels under a filter of one: a plain matrix in strips, which is how a matmul loads its blocks.
    bool is_matrix() const {
        return filter_width_ == 1 && filter_height_ == 1 && height_ == 1 && down_ == 1 && across_ == width_ &&
               p_.strideW == 1 && !left_ && !top_ && p_.channelSize * bits_ % 256 == 0 &&
               p_.mStartPt + p_.mExtension <= width_ && p_.kStartPt + p_.kExtension <= p_.channelSize &&
               !step_.registers.load_boundary && step_.registers.load_repeat_times == 1 && !pads_right_;
    }
    int64_t strip_bytes() const { return width_ * 32; }

    // Calls `use(offset in L1, position in the 32 bytes, size)` for each piece of one row of one fractal.
    // The offset is PADDING outside the feature map.
    static constexpr int64_t PADDING = INT64_MIN;
    template <class Use> void for_each_piece(int64_t row, int64_t column, Use use) const {
        if (row >= across_ * down_) return;
        const int64_t taps = filter_width_ * filter_height_, pixel = p_.channelSize * bits_ / 8;
        for (int64_t position = 0, first = column * bits_ / 8; position < 32 && first + position < taps * pixel;) {
            // The last plane may be narrower than 32 bytes.
            const int64_t plane = (first + position) / (taps * 32), depth = std::min<int64_t>(32, pixel - plane * 32);
            const int64_t inside = (first + position) % (taps * 32), tap = inside / depth;
            const int64_t size = std::min(depth - inside % depth, 32 - position);
            const int64_t y = row / across_ * p_.strideH - top_ + tap / filter_width_ * p_.dilationFilterH;
            const int64_t x = row % across_ * p_.strideW - left_ + tap % filter_width_ * p_.dilationFilterW;
            int64_t offset = plane * height_ * width_ * 32 + (y * width_ + x) * depth + inside % depth;
            const int64_t boundary = step_.registers.load_boundary;
            if (boundary && int64_t(step_[1].address - step_.origin(1)) + offset >= boundary) offset -= boundary;
            use(y < 0 || y >= height_ || x < 0 || x >= width_ ? PADDING : offset, position, size);
            position += size;
        }
    }

private:
    Step& step_;
    const load_3d_params& p_;
    const int64_t bits_, filter_width_, filter_height_;
    int64_t width_, height_, left_, top_, across_, down_;
    bool pads_right_;
};

} // namespace ascsim
