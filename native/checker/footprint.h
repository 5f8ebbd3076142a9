// The bytes that a launch or a copy touches, exactly. A loop over tiles or elements takes one entry.
#pragma once
#include <map>

#include "checker/history.h"

namespace ascsim {

// Reads go together, and so do atomics with one operation and type, which take the numbers from FIRST_ATOMIC on.
enum UseKind { READ, WRITE, FIRST_ATOMIC };
constexpr bool commute(int kind, int other) { return kind == other && kind != WRITE; }

class Footprint {
public:
    struct Run {
        Address start, end;
        uint32_t site;
    };

    // A span, `times` over, each `step` bytes after the one before.
    struct Walk {
        uint32_t site;
        Span span;
        int64_t times = 1, step = 0;

        bool extend(const Span& next);
        template <class Visit> void visit(Visit visit) const;
        auto operator<=>(const Walk&) const = default;
    };

    Address low = ~0ull, high = 0;

    // The span's offset is an address.
    void add(Span span, uint32_t site);
    void add(const Walk& walk);
    // In order of site and then of address. Those of one site do not touch each other.
    std::vector<Run> runs() const;
    const std::vector<Walk>& walks() const { return walks_; }
    size_t size() const { return walks_.size(); }
    bool operator==(const Footprint& other) const { return walks_ == other.walks_; }

private:
    static void merge(std::vector<Walk>& walks);

    std::vector<Walk> walks_;
    size_t merged_size_ = 0;
};

using FootprintsByKind = std::map<int, Footprint>;

} // namespace ascsim
