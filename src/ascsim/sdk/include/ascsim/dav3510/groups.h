// Cooperative groups: a whole block, or some lanes of one warp.
#pragma once
#include "ascsim/dav3510/simt.h"

namespace cooperative_groups {

enum class group_type : unsigned { thread_block_type, tiled_group_type, coalesced_group_type };

class thread_group {
public:
    // `lanes` is empty for a block. The group is part `part` of the `parts` that its parent is cut into.
    thread_group(group_type type, uint32_t lanes, uint32_t part = 0, uint32_t parts = 1)
        : type_(type), lanes_(lanes), part_(part), parts_(parts) {}

    group_type get_type() const { return type_; }
    unsigned long long num_threads() const {
        return lanes_ ? __builtin_popcount(lanes_) : blockDim.x * blockDim.y * blockDim.z;
    }
    unsigned long long size() const { return num_threads(); }
    unsigned long long thread_rank() const {
        return lanes_ ? __builtin_popcount(lanes_ & lanemask_lt())
                      : threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
    }
    // The lanes of a warp meet at any warp call.
    void sync() const { lanes_ ? (asc_threadfence_block(), void(asc_activemask())) : asc_syncthreads(); }

    template <class Group> Group tile(group_type type, uint32_t size) const {
        if (!size || size > warpSize || size & (size - 1)) AscendC::Trap();
        const uint32_t part = thread_rank() / size, count = num_threads();
        // A block's ranks are counted from the start of this warp.
        const uint32_t first = lanes_ ? part * size : laneid() / size * size;
        uint32_t lanes = 0;
        for (uint32_t i = 0; i < size && part * size + i < count; ++i) lanes |= 1u << lane_of(first + i);
        return Group(type, lanes, part, (count + size - 1) / size);
    }

protected:
    int lane_of(uint32_t rank) const {
        uint32_t left = lanes_ ? lanes_ : ~0u;
        while (rank--) left &= left - 1;
        return __builtin_ctz(left);
    }

    group_type type_;
    uint32_t lanes_, part_, parts_;
};

struct thread_block : thread_group {
    thread_block() : thread_group(group_type::thread_block_type, 0) {}
    static void sync() { asc_syncthreads(); }
    static unsigned thread_rank() { return thread_block().thread_group::thread_rank(); }
    static unsigned num_threads() { return thread_block().thread_group::num_threads(); }
    static unsigned size() { return num_threads(); }
    static dim3 group_index() { return blockIdx; }
    static dim3 thread_index() { return threadIdx; }
    static dim3 dim_threads() { return blockDim; }
    static dim3 group_dim() { return blockDim; }
};
inline thread_block this_thread_block() { return {}; }

class coalesced_group : public thread_group {
public:
    using thread_group::thread_group;

    unsigned long long meta_group_rank() const { return part_; }
    unsigned long long meta_group_size() const { return parts_; }
    template <class T> T shfl(T value, int rank) const { return from_rank(value, rank % size()); }
    template <class T> T shfl_up(T value, unsigned by) const { return from_rank(value, thread_rank() - by); }
    template <class T> T shfl_down(T value, unsigned by) const { return from_rank(value, thread_rank() + by); }
    int any(int holds) const { return ballot(holds) != 0; }
    int all(int holds) const { return ballot(!holds) == 0; }
    unsigned ballot(int holds) const {
        const uint32_t votes = asc_ballot(holds);
        uint32_t by_rank = 0;
        for (uint32_t rank = 0; rank < size(); ++rank) by_rank |= (votes >> lane_of(rank) & 1) << rank;
        return by_rank;
    }

    friend coalesced_group binary_partition(const coalesced_group& parent, bool holds);

protected:
    // A rank outside the group gives the caller its own value.
    template <class T> T from_rank(T value, unsigned long long rank) const {
        return asc_shfl(value, rank < size() ? lane_of(rank) : laneid());
    }
};
inline coalesced_group coalesced_threads() { return {group_type::coalesced_group_type, asc_activemask()}; }
inline coalesced_group binary_partition(const coalesced_group& parent, bool holds) {
    const uint32_t votes = asc_ballot(holds);
    return {group_type::coalesced_group_type, parent.lanes_ & (holds ? votes : ~votes), holds, 2};
}

template <unsigned Size, class Parent = void> class thread_block_tile : public coalesced_group {
public:
    static_assert(Size && Size <= warpSize && !(Size & (Size - 1)), "a tile has 1, 2, 4, 8, 16 or 32 threads");
    using coalesced_group::coalesced_group;
    template <class Other> thread_block_tile(const thread_block_tile<Size, Other>& same) : coalesced_group(same) {}

    static constexpr unsigned long long num_threads() { return Size; }
    static constexpr unsigned long long size() { return Size; }
    template <class T> T shfl_xor(T value, unsigned bits) const { return from_rank(value, thread_rank() ^ bits); }
};

template <unsigned Size, class Parent> thread_block_tile<Size, Parent> tiled_partition(const Parent& parent) {
    return parent.template tile<thread_block_tile<Size, Parent>>(group_type::tiled_group_type, Size);
}
inline thread_group tiled_partition(const thread_group& parent, unsigned size) {
    const bool is_coalesced = parent.get_type() == group_type::coalesced_group_type;
    return parent.tile<thread_group>(is_coalesced ? parent.get_type() : group_type::tiled_group_type, size);
}
inline coalesced_group tiled_partition(const coalesced_group& parent, unsigned size) {
    return parent.tile<coalesced_group>(parent.get_type(), size);
}

} // namespace cooperative_groups
