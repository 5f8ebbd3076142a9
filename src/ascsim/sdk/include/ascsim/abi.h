// Where user code and the engine meet: plain data and C functions, so that any two compilers agree.
#pragma once
#include <stddef.h>
#include <stdint.h>

#include "ascsim/shared_tables.h"

// For what the hooks and the API's uninstrumented functions do themselves.
#define ASCSIM_PLAINLY __attribute__((always_inline, no_sanitize("thread")))

namespace ascsim {

// Raise this with any change below.
constexpr uint64_t ABI_VERSION = 9;

struct Operand {
    uint64_t address; // a host address in GM, an offset in any other memory
    uint32_t buffer;  // the engine's record of a local buffer; 0 if there is none
    uint16_t lease;   // which AllocTensor of that buffer gave this tensor
    Memory memory;
    DType dtype;
};

// A tensor in GM has no lease, and keeps its cache hint in that place.
constexpr uint16_t BYPASS_L2 = 1;
// Added to `buffer` by the C API, around whose calls the vendor's compiler inserts no synchronisation.
constexpr uint32_t UNSYNCED = 1u << 31;

struct CoreInfo {
    int64_t block, blocks, sub_block, ratio;
    int64_t is_cube;
    uint64_t base; // the host address of UB; each later memory is MEMORY_WINDOW further on
    void* pipe;
    uint8_t* workspace;
    int64_t calls_not_inlined;
};

constexpr uint64_t MEMORY_WINDOW = 16 << 20;

// Bytes of a tensor in UB whose GetValue or SetValue can have no finding until the engine is next called.
struct alignas(64) Window {
    uint64_t key; // the second word of the tensor's Operand, whose type is u8
    uint64_t start, length;
    char* memory;
    uint64_t accesses;
};
// For loads and for stores, by the low bits of the buffer.
using Windows = Window[2][8];

// An argument of a call to Python: see bridge.h. `size` is in bytes, of a record, a list's item or a result; for a
// tensor or a type it is the element type. A local tensor's `extra` is how many of its View's bytes are in use.
// The prefix keeps clear of macros such as TYPE.
enum class Kind : int64_t {
    AS_NONE,
    AS_BOOL,
    AS_INT,
    AS_UINT,
    AS_REAL,
    AS_TEXT,
    AS_RECORD,
    AS_LIST,
    AS_ITEMS,
    AS_TYPE,
    AS_LOCAL,
    AS_GLOBAL,
    AS_CALLBACK
};
struct Argument {
    Kind kind;
    int64_t is_result, word, size, extra;
};

struct Stretch {
    uint64_t start, size;
    bool holds(uint64_t address) const { return address - start < size; }
};

// The accesses of SIMT threads are too many to call the engine for each. Those that stay inside the memory that their
// call site has used before are written down, and judged together: see native/units/simt/log.h.
struct ThreadLog {
    static constexpr int SITE_BITS = 7;
    static constexpr uint64_t LARGEST = 16; // access, in bytes
    struct Site {
        uint64_t caller;
        Stretch starts; // at which an access may begin
        uint64_t tag;   // goes into the top bits of its addresses
    };

    Stretch stack; // of the threads; empty while nothing is to be written down
    uint64_t *next, *end;
    uint8_t* old; // takes the bytes that stores overwrite
    // Of the latest access that was not written down.
    Site* missed;
    uint64_t caller;
    // For copies. Each other access has a Site in its module: see toolchain/thread_sites.py.
    Site sites[1 << SITE_BITS];

    ASCSIM_PLAINLY Site& site_of(uint64_t caller) { return sites[caller * 0x9E3779B97F4A7C15 >> (64 - SITE_BITS)]; }
};

// Lines of GM from which compiled code loads by itself: see native/cores/open_lines.h.
struct QuietLoads {
    static constexpr int BITS = 13;
    // It holds while its stamp is the current one. The masks have a bit for each of 64 bytes.
    struct Line {
        uint64_t key, stamp, allowed, loaded;
    };

    uint64_t stamp, left; // of loads, before the engine must hear of one
    uint64_t inputs;      // a sum of their hashes
    Line lines[1 << BITS];

    ASCSIM_PLAINLY static uint64_t place_of(uint64_t address) {
        return address / 64 * 0x9E3779B97F4A7C15 >> (64 - BITS);
    }
    // Stands for the place in compiled code that has called the function with this frame.
    ASCSIM_PLAINLY static uint64_t caller_of(const void* frame) {
        return (static_cast<const uint64_t*>(frame)[1] ^ uint64_t(frame) << 20) * 0xC2B2AE3D27D4EB4F;
    }
    ASCSIM_PLAINLY static uint64_t hash_of(uint64_t address, uint64_t size) {
        const uint64_t mixed = (address + (size << 44)) * 0x9E3779B97F4A7C15;
        return mixed ^ mixed >> 29;
    }
    // `size` is 1, 2, 4 or 8. A misaligned address has no line's key.
    ASCSIM_PLAINLY bool admits(uint64_t address, uint64_t size, const void* frame) {
        Line& line = lines[place_of(address)];
        const uint64_t bytes = ((1ull << size) - 1) << address % 64;
        if (__builtin_expect(line.key != (address & ~(64 - size)) + caller_of(frame) || line.stamp != stamp ||
                                 bytes & ~line.allowed || !left,
                             0))
            return false;
        return line.loaded |= bytes, --left, inputs += hash_of(address, size), true;
    }
};

// Which of compiled code's own loads and stores go to the engine: those in `watched`, but for two kinds.
struct Watch {
    Stretch watched;
    Stretch quiet[4];
    // Pinned memory has a byte for each granule, whose two bits say whether loads and stores go there.
    Stretch pinned;
    const uint8_t* checked;
    ThreadLog* log;
    QuietLoads* loads;
};
constexpr uint64_t PINNED_GRANULE = 2 << 20;

struct Api {
    const Watch* watch;
    // Instructions that answer with more than one number overwrite `params`.
    int64_t (*issue)(Op op, const Operand* operands, int64_t* params);
    uint64_t (*load)(Operand element);
    void (*store)(Operand element, uint64_t value);
    void* (*reference)(Operand element);
    // With `shares_memory`, the host and the device may use each other's.
    void (*raw_access)(const void* address, size_t size, int is_write, int shares_memory);
    int64_t (*host_call)(const char* name, const Argument* arguments, int count);
    CoreInfo* (*core)(); // null outside a kernel
    Windows* windows;
    QuietLoads* quiet_loads;
    // Tells the running core where its compiled code counts its operations.
    void (*count_from)(const uint64_t* counter);
    // `load` for GM, by the logarithm of the size. User code must be the caller of its caller.
    uint64_t (*load_global[4])(Operand element);
};

using Connect = const Api* (*)(uint64_t abi_version, uint64_t table_version);

} // namespace ascsim
