// All of a core's state that the calls of a steady loop read or change, as it was at the ends of three periods in a
// row.
//
// The registers are left out. Those that steer a call are set from parameters, and so are the same in each period.
#pragma once
#include "cores/launch.h"

namespace ascsim {

class LoopState {
public:
    explicit LoopState(Core& core) : core_(core) {}

    // At the end of a period.
    void look();
    // Whether the last two periods have done just the same to it.
    bool is_steady() const;
    // As that many more periods would. Nothing must have changed since the last look.
    void move_on(int64_t periods);

    // What a count of the last period becomes. One from before the two stays as it is.
    uint32_t later(uint32_t count, int pipe, int64_t periods) const {
        return count + (count > looks_[0].issued[pipe] ? periods * step_of(pipe) : 0);
    }
    Counts later(Counts counts, int64_t periods) const;
    // The instructions of earlier periods than these look alike to every clock and every rule.
    int64_t recent_periods() const;

private:
    struct Look {
        Counts issued;
        std::vector<uint64_t> fixed; // what must come back to the same value
        std::vector<Counts> clocks;  // each count must stand still, or keep up with its pipe
        std::vector<double> totals;  // which only add up
    };

    template <class Fixed, class Counted, class Total> void visit(Fixed fixed, Counted clock, Total total);
    uint32_t step_of(int pipe) const { return looks_[2].issued[pipe] - looks_[1].issued[pipe]; }

    Core& core_;
    std::array<Look, 3> looks_;
    std::array<Counts, 3> lengths_; // of the record's lanes
};

} // namespace ascsim
