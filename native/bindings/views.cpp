// Strided arrays in device memory, as device/views.py sees them.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "bindings/interpreter.h"
#include "checker/pending.h"
#include "tracing/tracer.h"

namespace ascsim {
namespace {

// Each is a length and a stride in bytes, the outermost first. The last is that of an element's own bytes.
using Axes = std::vector<std::pair<int64_t, int64_t>>;

Axes merged(const Axes& axes) {
    Axes kept;
    for (const auto& [length, stride] : axes) {
        if (length == 1) continue;
        if (!kept.empty() && kept.back().second == length * stride) {
            kept.back() = {kept.back().first * length, stride};
        } else {
            kept.emplace_back(length, stride);
        }
    }
    if (kept.empty() || kept.back().second != 1) kept.emplace_back(1, 1);
    return kept;
}

// Stops at the first visit that returns false.
template <class Visit> bool each(Address address, std::span<const Axes::value_type> axes, Visit& visit) {
    if (axes.empty()) return visit(address);
    for (int64_t i = 0; i < axes[0].first; ++i)
        if (!each(address + i * axes[0].second, axes.subspan(1), visit)) return false;
    return true;
}

template <class Visit> void each_row(Address address, const Axes& given, Visit visit) {
    const Axes axes = merged(given);
    auto row = [&](Address start) { return visit(start, axes.back().first); };
    each(address, std::span(axes).first(axes.size() - 1), row);
}

std::pair<Address, int64_t> first_undefined_row(Address address, const Axes& axes) {
    std::pair<Address, int64_t> found;
    each_row(address, axes, [&](Address start, int64_t length) {
        return all_defined(start, length) || (found = {start, length}, false);
    });
    return found;
}

// `flags` has a byte for each byte of the view, in its order.
void read_defined(Address address, const Axes& axes, Address flags) {
    each_row(address, axes, [&](Address start, int64_t length) {
        for (int64_t i = 0; i < length; ++i) *at(flags++) = defined_bits(start + i, 1);
        return true;
    });
}

void write_defined(Address address, const Axes& axes, Address flags) {
    each_row(address, axes, [&](Address start, int64_t length) {
        if (tracer) tracer->note_host(start, Tracer::FROM_THE_HOST, length);
        if (!flags) set_defined(start, length, true);
        for (int64_t i = 0; flags && i < length; ++i) set_defined_bits(start + i, 1, *at(flags++));
        return true;
    });
}

void add_view(Uses& uses, Address allocation, Address address, Axes axes, bool writes, uint32_t site) {
    std::erase_if(axes, [](const auto& axis) { return !axis.second; });
    std::ranges::stable_sort(axes, std::greater(), &Axes::value_type::second);
    axes = merged(axes), axes.insert(axes.begin(), {1, 0});
    const auto rows = axes[axes.size() - 2];
    Footprint& footprint = uses.allocations[allocation][writes ? WRITE : READ];
    auto add = [&](Address start) {
        return footprint.add({int64_t(start), axes.back().first, rows.first, rows.second}, site), true;
    };
    each(address, std::span(axes).first(axes.size() - 2), add);
}

} // namespace

void bind_views(nb::module_& module) {
    module.def("first_undefined_row", first_undefined_row).def("add_view", add_view);
    module.def("read_defined", read_defined).def("write_defined", write_defined);
}

} // namespace ascsim
