// Call sites, and findings as raw facts. Python gives them their severity and their words.
#pragma once
#include <functional>
#include <map>
#include <ranges>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "tables.h"

namespace ascsim {

// An instruction and the return addresses that led to it. Site 0 is nowhere.
struct Site {
    int op = -1;
    std::array<uintptr_t, 10> frames{};
    bool operator==(const Site&) const = default;
};

class Sites {
public:
    // Walks frame pointers outwards from `frame`, below `stack_top`.
    static Site walk(int op, void* frame, uintptr_t stack_top);
    __attribute__((always_inline)) uint32_t capture(int op, void* frame, uintptr_t stack_top) {
        constexpr uint64_t ODD = 0x9E3779B97F4A7C15;
        // The factors are constants once the walk is unrolled, so no product waits for another.
        uint64_t factor = ODD, hash = op * factor;
        visit_frames(frame, stack_top, [&](size_t, uintptr_t address) { hash += address * (factor *= ODD); });
        const auto& [newer, older] = recent_[hash >> RECENT_SHIFT];
        return newer.hash == hash ? newer.id : older.hash == hash ? older.id : capture_anew(hash, op, frame, stack_top);
    }
    uint32_t intern(const Site& site);
    const Site& operator[](uint32_t id) const { return sites_.at(id); }
    std::span<const Site> all() const { return sites_; }

private:
    template <class Visit>
    __attribute__((always_inline)) static void visit_frames(void* frame, uintptr_t stack_top, Visit visit) {
        auto* link = static_cast<uintptr_t*>(frame);
#pragma GCC unroll 10
        for (size_t depth = 0; depth < std::tuple_size_v<decltype(Site::frames)>; ++depth) {
            visit(depth, link[1]);
            if (link[0] <= uintptr_t(link) || link[0] + 16 > stack_top || link[0] % 8) break;
            link = reinterpret_cast<uintptr_t*>(link[0]);
        }
    }
    uint32_t capture_anew(uint64_t hash, int op, void* frame, uintptr_t stack_top);

    // The latest captures, by a 64-bit hash of their frames, which saves building and comparing a Site.
    struct Recent {
        uint64_t hash;
        uint32_t id;
    };
    static constexpr int RECENT_SHIFT = 54;
    std::array<std::pair<Recent, Recent>, 1 << (64 - RECENT_SHIFT)> recent_{};
    std::vector<Site> sites_{1};
    std::vector<uint32_t> table_ = std::vector<uint32_t>(1024);
};
inline Sites& sites = *new Sites;

using Facts = std::vector<std::pair<const char*, int64_t>>;
using Texts = std::vector<std::pair<const char*, std::string>>;

struct Finding {
    std::string rule;
    uint32_t site, other_site;
    Texts texts; // for its rule's wording, beside the facts
    bool stops;  // the launch cannot go on from it
    int64_t count = 0;
    std::set<int> cores;
};

class Findings {
public:
    // Called with the first of each finding, so that a later crash cannot lose it.
    std::function<void(const Finding&, int core, const Facts&)> on_first;

    void add(std::string_view rule, uint32_t site, uint32_t other_site, int core, const Facts& facts,
             const Texts& texts = {}, bool stops = false);
    void add_stop(std::string_view rule, uint32_t site, uint32_t other_site, int core, const Facts& facts) {
        add(rule, site, other_site, core, facts, {}, true);
    }
    std::vector<Finding> take();
    int64_t count() const { return count_; } // with every repeat, ever
    auto seen() { return std::views::values(seen_); }

private:
    std::map<std::tuple<uint32_t, uint32_t, bool, std::string>, Finding, std::less<>> seen_;
    int64_t count_ = 0;
};

} // namespace ascsim
