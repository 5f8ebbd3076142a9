// TPipe, queues, buffers and pools. Their state is the engine's; these objects hold only its numbers for them.
#pragma once
#include <tuple>

#include "ascsim/instructions.h"

namespace AscendC {

using TEventID = int8_t;
using QuePosition = TPosition;

// But for scmBlockGroup and enableLoopQueue, it only tells the vendor's compiler what to fold away.
struct TQueConfig {
    bool nd2nz = false, nz2nd = false, scmBlockGroup = false;
    uint32_t bufferLen = 0, bufferNumber = 0, consumerSize = 0;
    TPosition consumer[8] = {};
    bool enableStaticEvtId = false, enableLoopQueue = false;
};

} // namespace AscendC

namespace ascsim {

constexpr bool is_for_block(int32_t mask) { return mask & 4; }
constexpr bool is_for_block(const AscendC::TQueConfig* config) { return config->scmBlockGroup; }
constexpr bool is_loop(int32_t) { return false; }
constexpr bool is_loop(const AscendC::TQueConfig* config) { return config->enableLoopQueue; }

struct QueueBase {
    Route route_;
    AscendC::TPosition position_;
    int32_t depth_;
    bool is_plain_;
    bool is_for_block_ = false; // the vector cores of a block share one TSCM buffer
    bool is_loop_ = false;
    int64_t id_ = 0;

    ASCSIM_API void open(int64_t pool) {
        id_ =
            control(Op::InitQueue, id_, pool, route_.memory, route_.source, route_.target, depth_, is_plain_, is_loop_)
                .result;
    }
    // A negative address takes the pool's next free bytes.
    ASCSIM_API void add(int64_t pool, int64_t address, uint32_t length, int later = 0) {
        control(Op::InitBuffer, id_, pool, address, length,
                position_ == AscendC::TPosition::TSCM ? 1 + is_for_block_ : 0, later);
    }
    template <class T> ASCSIM_HELPER AscendC::LocalTensor<T> tensor(const Answer& answer) const {
        return AscendC::LocalTensor<T>(view_of(answer, position_, route_.memory));
    }
    ASCSIM_API int64_t query(QueueQuery what) const { return control(Op::QueryQueue, id_, what).result; }

    void InitStartBufHandle(AscendC::TBufHandle, uint8_t, uint32_t) { open(0); }
    template <class Pool>
    void InitBufHandle(Pool* pool, uint32_t, AscendC::TBufHandle, uint32_t address, uint32_t length) {
        add(pool->ascsim_pool_.id_, address, length);
    }
    // Only the vendor's CPU build tells ENQUE and DEQUE from OCCUPIED.
    template <class T> ASCSIM_API AscendC::TBufState GetState(const AscendC::LocalTensor<T>& tensor) const {
        const int64_t state =
            tensor.GetBufferHandle() ? control(Op::GetBufferAddr, tensor.GetBufferHandle()).words[3] : 0;
        return AscendC::TBufState(is_cpu_debugging ? state : state != 0);
    }
    ASCSIM_API AscendC::TBuffAddr GetBufferAddr(AscendC::TBufHandle handle) const {
        const Answer answer = control(Op::GetBufferAddr, handle);
        return {uint32_t(answer.words[1]), uint32_t(answer.words[0]), handle, uint8_t(position_)};
    }
};

// A TPipe, or a pool carved out of another.
struct PoolBase {
    int64_t id_;
    Memory memory_ = Memory::NONE;
    uint32_t max_buffers_ = 0, address_ = 0, buffers_ = 0;

    ASCSIM_API bool InitBuffer(QueueBase& queue, uint8_t count, uint32_t length) {
        queue.open(id_);
        for (int i = 0; i < count; ++i) queue.add(id_, -1, length, count - 1 - i);
        return true;
    }
    template <class Buffer, class = std::enable_if_t<Buffer::is_plain>>
    bool InitBuffer(Buffer& buffer, uint32_t length) {
        return InitBuffer(buffer, 1, length);
    }
    template <class... Addresses, class... Lengths>
    bool InitBuffer(QueueBase& queue, const std::tuple<Addresses, Lengths>&... places) {
        queue.open(id_);
        (queue.add(id_, std::get<0>(places), std::get<1>(places)), ...);
        return true;
    }
    template <class Pool> bool InitBufPool(Pool& pool, uint32_t length) { return carve(pool.ascsim_pool_, length, 0); }
    template <class Pool, class Shared> bool InitBufPool(Pool& pool, uint32_t length, Shared& shared) {
        return carve(pool.ascsim_pool_, length, shared.ascsim_pool_.id_);
    }
    ASCSIM_API void Reset() { control(Op::Reset, id_, PoolReset::RESET), buffers_ = 0, address_ = start_; }

    ASCSIM_API bool carve(PoolBase& pool, uint32_t length, int64_t shared) {
        const Answer answer = control(Op::InitBufPool, pool.id_, id_, pool.memory_, length, pool.max_buffers_, shared);
        pool.id_ = answer.result, pool.address_ = pool.start_ = answer.words[0], pool.buffers_ = 0;
        return true;
    }
    uint32_t start_ = 0;
};

} // namespace ascsim

namespace AscendC {

template <TPosition src, TPosition dst, int32_t depth, auto config = 0> class TQueBind : public ascsim::QueueBase {
    using Op = ascsim::Op;
    static constexpr ascsim::Route route = ascsim::route_of(src, dst);

public:
    TQueBind()
        : QueueBase{route,
                    ascsim::memory_of(dst) == route.memory ? dst : src,
                    depth,
                    false,
                    ascsim::is_for_block(config),
                    ascsim::is_loop(config)} {}

    template <class T> ASCSIM_API LocalTensor<T> AllocTensor() {
        static_assert(depth != 0, "a queue of depth 0 takes its tensor as an argument");
        return tensor<T>(ascsim::control(Op::AllocTensor, id_));
    }
    template <class T> ASCSIM_API void AllocTensor(LocalTensor<T>& given) {
        static_assert(depth == 0, "only a queue of depth 0 takes its tensor as an argument");
        given = tensor<T>(ascsim::control(Op::AllocTensor, id_));
    }
    template <class T> ASCSIM_API void FreeTensor(const LocalTensor<T>& tensor) {
        ascsim::control(Op::FreeTensor, id_, tensor.view_.place.buffer);
    }
    ASCSIM_API void FreeBuffer(TBufHandle handle) { ascsim::control(Op::FreeTensor, id_, handle); }
    ASCSIM_API bool EnQue(TBufHandle handle) {
        return ascsim::control(Op::EnQue, id_, handle, route.source, route.target), true;
    }
    TBufHandle DeQue() { return DeQue<uint8_t>().GetBufferHandle(); }
    template <TPosition from, TPosition to, class T> ASCSIM_API bool EnQue(const LocalTensor<T>& tensor) {
        constexpr ascsim::Route given = ascsim::route_of(from, to);
        return ascsim::control(Op::EnQue, id_, tensor.view_.place.buffer, given.source, given.target), true;
    }
    template <class T> bool EnQue(const LocalTensor<T>& tensor) { return EnQue<src, dst>(tensor); }
    template <TPosition from, TPosition to, class T> ASCSIM_API LocalTensor<T> DeQue() {
        static_assert(depth != 0, "a queue of depth 0 takes its tensor as an argument");
        constexpr ascsim::Route given = ascsim::route_of(from, to);
        return tensor<T>(ascsim::control(Op::DeQue, id_, 0, given.source, given.target));
    }
    template <class T> LocalTensor<T> DeQue() { return DeQue<src, dst, T>(); }
    template <class T> ASCSIM_API void DeQue(LocalTensor<T>& given) {
        static_assert(depth == 0, "only a queue of depth 0 takes its tensor as an argument");
        ascsim::control(Op::DeQue, id_, given.view_.place.buffer, route.source, route.target);
    }
    int32_t GetTensorCountInQue() { return query(ascsim::QueueQuery::ENQUEUED); }
    bool VacantInQue() { return GetTensorCountInQue() < depth; }
    bool HasTensorInQue() { return GetTensorCountInQue(); }
    bool HasIdleBuffer() { return query(ascsim::QueueQuery::IDLE); }
    ASCSIM_API void FreeAllEvent() { ascsim::control(Op::FreeAllEvent, id_); }
};

template <TPosition position, int32_t depth, auto config = 0> class TQue
    : public TQueBind<ascsim::ends_of(position).first, ascsim::ends_of(position).second, depth, config> {};

template <TPosition position, int32_t depth = 1, auto config = 0> using TSCM =
    TQueBind<position, TPosition::TSCM, depth, config>;

template <TPosition position = TPosition::LCM> class TBuf : public ascsim::QueueBase {
public:
    static constexpr bool is_plain = true;
    TBuf() : QueueBase{{ascsim::memory_of(position), PIPE_S, PIPE_S}, position, 0, true} {}

    template <class T> LocalTensor<T> Get() { return get<T>(0, 0, 0); }
    template <class T> LocalTensor<T> Get(uint32_t count) {
        LocalTensor<T> part = get<T>(0, count, 1);
        return part.SetSize(count), part;
    }
    // The vendor counts a whole byte for each int4b_t here.
    template <class T> LocalTensor<T> GetWithOffset(uint32_t count, uint32_t offset) {
        LocalTensor<T> part = get<T>(offset, count, 2);
        return part.view_.place.address += offset, part.SetBufferLen(count * sizeof(T)), part;
    }
    template <class T> LocalTensor<T> AllocTensor() { return Get<T>(); }
    template <class T> LocalTensor<T> DeQue() { return Get<T>(); }
    // A TBuf has no state and no synchronisation, on the chip too.
    template <class T> void EnQue(const LocalTensor<T>&) {}
    template <class T> void FreeTensor(const LocalTensor<T>&) {}
    bool EnQue(TBufHandle) { return true; }
    TBufHandle DeQue() { return Get<uint8_t>().GetBufferHandle(); }
    void FreeBuffer(TBufHandle) {}
    // The length is that which was last asked for.
    TBuffAddr GetBufferAddr(TBufHandle handle) const {
        TBuffAddr place = QueueBase::GetBufferAddr(handle);
        if (handle == asked_of_) place.dataLen = asked_length_;
        return place;
    }

private:
    TBufHandle asked_of_ = nullptr;
    uint32_t asked_length_ = 0;

    template <class T> ASCSIM_API LocalTensor<T> get(uint32_t offset, uint64_t count, int form) {
        constexpr int bits = ascsim::element_bits<T>;
        const LocalTensor<T> whole =
            tensor<T>(ascsim::control(ascsim::Op::Get, id_, offset, count * bits / 8, form, bits));
        asked_of_ = form ? whole.GetBufferHandle() : nullptr,
        asked_length_ = form == 2 ? count * sizeof(T) : count * bits / 8;
        return whole;
    }
};

template <TPosition position, uint32_t bufIDSize = 4> class TBufPool : public ascsim::PoolBase {
    static_assert(bufIDSize <= 16, "a TBufPool holds at most 16 buffers");

public:
    TBufPool() : PoolBase{-1, ascsim::memory_of(position), bufIDSize} {}
    PoolBase& ascsim_pool_ = *this;
};

class TPipe : public ascsim::PoolBase {
public:
    TPipe() : PoolBase{0} { Init(), InitSocState(); }
    // A copy stands for the original, which it leaves alive at its own end.
    TPipe(const TPipe& other) : PoolBase(other), original_(other.original_) {}
    TPipe& operator=(const TPipe& other) {
        if (other.original_ == this) return *this;
        if (original_ == this) DestroyWithoutPipeAll();
        PoolBase::operator=(other), original_ = other.original_;
        return *this;
    }
    ~TPipe() {
        if (original_ == this) Destroy();
    }

    ASCSIM_API void Init() {
        if (original_->is_live_) return PoolBase::Reset();
        original_ = this, is_live_ = true;
        id_ = ascsim::control(ascsim::Op::TPipe).result;
        ascsim::core().pipe = this;
    }
    ASCSIM_API void Reset() { PoolBase::Reset(), InitSocState(); }
    template <TPosition position> TBuffAddr GetAbsAddr(int32_t offset, int32_t length) const {
        return {uint32_t(length), uint32_t(offset), nullptr, uint8_t(position)};
    }
    template <TPosition position, class T> LocalTensor<T> GetAbsAddr(int32_t offset, int32_t count) const {
        return LocalTensor<T>(position, offset, count);
    }
    void Destroy() { close(ascsim::PoolReset::DESTROY); }
    void DestroyWithoutPipeAll() { close(ascsim::PoolReset::DESTROY_WITHOUT_BARRIER); }
    template <HardEvent event> TEventID AllocEventID() { return request(event, ascsim::EventRequest::ALLOC); }
    template <HardEvent event> void ReleaseEventID(TEventID id) { request(event, ascsim::EventRequest::RELEASE, id); }
    template <HardEvent event> TEventID FetchEventID() { return FetchEventID(event); }
    TEventID FetchEventID(HardEvent event) { return request(event, ascsim::EventRequest::FETCH); }

private:
    ASCSIM_API static TEventID request(HardEvent event, ascsim::EventRequest what, TEventID id = 0) {
        return ascsim::control(ascsim::Op::EventID, ascsim::source_of(event), ascsim::target_of(event), what, id)
            .result;
    }
    ASCSIM_API void close(ascsim::PoolReset how) {
        if (!std::exchange(original_->is_live_, false)) return;
        const bool was_last = !ascsim::control(ascsim::Op::Reset, id_, how).result;
        if (was_last) ascsim::core().pipe = nullptr;
    }
    bool is_live_ = false;
    TPipe* original_ = this;
};

template <class T, TPosition position> ASCSIM_API bool PopStackBuffer(LocalTensor<T>& tensor) {
    constexpr ascsim::Memory memory = ascsim::memory_of(position);
    tensor.view_ = ascsim::view_of(ascsim::control(ascsim::Op::PopStackBuffer, memory), position, memory);
    return true;
}

} // namespace AscendC

// Makes the user's class a pool that lays out its own buffers.
#define EXTERN_IMPL_BUFPOOL(Class, position, bufIDSize)                                                                \
public:                                                                                                                \
    ::ascsim::PoolBase ascsim_pool_{-1, ::ascsim::memory_of(position), bufIDSize};                                     \
    __aicore__ void Init() { ascsim_pool_.buffers_ = 0; }                                                              \
    __aicore__ void Reset() { ascsim_pool_.Reset(); }                                                                  \
    __aicore__ ::AscendC::TBufHandle GetBufHandle(uint8_t) { return reinterpret_cast<::AscendC::TBufHandle>(this); }   \
    __aicore__ void SetCurAddr(uint32_t address) { ascsim_pool_.address_ = address; }                                  \
    __aicore__ uint32_t GetCurAddr() { return ascsim_pool_.address_; }                                                 \
    __aicore__ void SetCurBufSize(uint8_t count) { ascsim_pool_.buffers_ = count; }                                    \
    __aicore__ uint8_t GetCurBufSize() { return ascsim_pool_.buffers_; }
