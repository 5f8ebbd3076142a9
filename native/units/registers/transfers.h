// Loads and stores between registers and UB, and their order inside a vector function.
#pragma once
#include "units/functions/streams.h"
#include "units/registers/elements.h"

namespace ascsim {

class Transfers {
public:
    explicit Transfers(Streams& streams) : streams_(streams) {}
    void begin(Core& core);
    void end();
    void run(const RegisterCall& call, void* frame);
    void scalar_access(Stream& stream, Address address, int64_t size);

    // A load has no mask, so every tail reads too much. Its bytes count as read only as far as an instruction uses
    // them. `reach` counts bytes of the register. Returns the newest load that the register comes from.
    uint64_t use(const VectorRegister& source, int reach) {
        if (source.own_load) record(source.own_load, reach);
        return source.newest_load;
    }

private:
    // In the order of the vendor's MemType.
    enum Kind { VECTOR_STORE, VECTOR_LOAD, SCALAR_STORE, SCALAR_LOAD, KINDS };
    // The latest load or store of a 32-byte block.
    struct Use {
        uint64_t stamp;         // its number, and then 16 bits for its stream
        uint32_t holder, bytes; // its register, by the low bits of where that lies

        uint64_t number() const { return stamp >> 16; }
        uint16_t stream() const { return stamp; }
    };
    struct Load {
        uint64_t number = 0;
        Stream* stream;
        const void* holder;
        Address address;
        int length, inside, recorded; // `inside` is how many of its bytes lie in its buffer
        bool repeats;                 // the register has those bytes many times over
        // Its first byte that a store may not have reached, and that store.
        int early;
        uint32_t early_site;
    };
    // Around all of one function's loads, or its stores.
    struct Extent {
        Address low = ~0ull, high = 0;

        void add(Address address, int length) { low = std::min(low, address), high = std::max(high, address + length); }
        bool meets(Address address, int length) const { return address < high && low < address + length; }
    };
    // The last bytes of an unaligned stream, which wait for the rest of their block.
    struct Tail {
        const void *state, *holder;
        Stream* stream;
        Address address;
        int length;
        uint8_t bytes[32];
        uint64_t undefined, newest_load;
    };
    // What a store takes from its register.
    struct Source {
        const void* holder;
        uint64_t newest_load;
    };

    Kind kind_of(const Stream& stream) const { return Kind(2 * stream.is_scalar + !(stream.flags & WRITES)); }
    size_t block_of(Address address) const { return (address - base_) / 32; }
    bool is_unordered(const Use& earlier, uint32_t bytes, const Stream& stream, const void* holder);
    static Use use_of(uint64_t number, const void* holder, uint32_t bytes, const Stream& stream) {
        return {number << 16 | stream.index, uint32_t(uintptr_t(holder)), bytes};
    }
    static void note_whole(Use* latest, int blocks, Use use);
    static bool has_later(const Use* latest, int blocks, uint64_t number);
    void note(Use& latest, const Use& use);
    void require_alignment(Stream& stream, Address address, int alignment);
    void barrier(int source, int target);

    uint64_t fetch(Stream& stream, Address address, int length, const void* holder, bool repeats, Elements& into,
                   int place = 0);
    uint64_t open_load(Stream& stream, Address address, int length, int inside, const void* holder, bool repeats);
    void record(uint64_t number, int reach);
    bool put_blocks(Stream& stream, Address address, const uint8_t* values, int length, const uint64_t* undefined,
                    Source source);
    void put_block(Stream& stream, Address block, const uint8_t* values, uint32_t bytes, uint32_t undefined,
                   Source source);
    void put(Stream& stream, Address address, const uint8_t* values, int length, const uint64_t* enabled,
             const uint64_t* undefined, Source source);
    Source source_of(const RegisterOperand& operand, const MaskRegister& mask, int size);

    bool load_whole(const RegisterCall& call, Stream& stream);
    bool store_whole(const RegisterCall& call, Stream& stream);
    void run_in_parts(const RegisterCall& call, void* frame);
    void record_in_parts(Load& load, int reach);
    void load(const RegisterCall& call, Stream& stream);
    void store(const RegisterCall& call, Stream& stream);
    void gather(const RegisterCall& call, Stream& stream);
    void scatter(const RegisterCall& call, Stream& stream);
    void move_blocks(const RegisterCall& call, Stream& stream);
    void move_mask(const RegisterCall& call, Stream& stream);
    void store_stream(const RegisterCall& call, Stream& stream);
    void end_stream(const void* state, bool is_lost);

    Streams& streams_;
    Core* core_ = nullptr;
    Address base_ = 0, size_ = 0;
    // Loads and stores are numbered on from one function to the next, so that no table needs clearing.
    uint64_t number_ = 0, first_ = 0, last_store_ = 0;
    uint64_t fenced_[KINDS][KINDS]; // the last number that a barrier orders before all later ones of a kind
    std::vector<Use> stores_, loads_;
    Extent stored_, loaded_;
    std::array<Load, 128> open_;
    std::vector<Tail> tails_;
};

// The instructions that touch no memory.
void compute_on_registers(Core& core, Transfers& transfers, const RegisterCall& call);

} // namespace ascsim
