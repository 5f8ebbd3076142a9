// One simulated device: the chip that it is, its memory, and what its launches leave behind.
//
// Call sites are addresses of the process's code, so all devices share them. So they do the cores' threads, since one
// launch runs at a time.
#pragma once
#include "checker/findings.h"
#include "memory/global_memory.h"
#include "timeline/record.h"

namespace ascsim {

class Step;

struct Chip {
    int cube_cores = 0, vector_cores = 0;
    std::vector<uint64_t> memory_sizes;
    std::vector<bool> legal_signatures;
    bool check = true, pedantic = false;
    // For a launch that is repeated: the byte that replaces values that mean nothing, at one site or, with 0, at all.
    int stand_in = -1;
    uint32_t stand_in_site = 0;
    int stand_in_at(uint32_t site) const { return !stand_in_site || stand_in_site == site ? stand_in : -1; }
    // Pipe V then keeps its own work in order, and has its scratch outside the usable part of UB.
    bool has_vector_functions = false;
    // That scratch is the top of UB, which a kernel can still reach.
    int64_t usable(Memory memory) const {
        return memory_sizes[int(memory)] - (has_vector_functions && memory == Memory::UB) * SCRATCH_FROM_END;
    }

    // What the table has said of an instruction with some memories and types. It holds until the chip is changed.
    struct Decoded {
        uint64_t form;
        int pipe, signature;
    };
    mutable std::array<Decoded, 256> decoded{};

    std::function<int64_t(Step&, const int64_t* params)> run_routine;
    // Called now and then while a launch runs, on the thread that waits for it.
    std::function<void(int64_t ended_cores, int64_t cores)> show_progress;
    // Runs the work while no other thread is running Python.
    std::function<void(const std::function<void()>&)> between_python_steps;
    // Whether the user accepts a race between cores at these sites.
    std::function<bool(uint32_t site, uint32_t other_site)> accepts_race;
};

// Those that the manual says an earlier kernel may have changed, and that InitSocState is there to reset.
inline constexpr Register KEPT_REGISTERS[] = {Register::mask_low,     Register::mask_high,   Register::mask_counter,
                                              Register::atomic_op,    Register::atomic_type, Register::load_pad,
                                              Register::load_boundary};

// What a core holds between kernels: its mode registers, and the line that last set each.
struct ModeState {
    Registers registers;
    std::array<uint32_t, sizeof(Registers) / sizeof(int64_t)> sites{};

    int64_t operator[](Register name) const { return reinterpret_cast<const int64_t*>(&registers)[int(name)]; }
};

struct Device {
    // Made at first use, and never destroyed: a program's destructors may still use its memory.
    static Device& numbered(int number);
    // The one in whose part of the arena the address lies, if that has been made.
    static Device* holding(Address address);

    const int number;
    GlobalMemory memory;
    Chip chip;
    Pricing pricing;
    History history;
    Findings findings;
    std::vector<ModeState> cube_modes, vector_modes; // by core
};

} // namespace ascsim
