// The timing model as Python sees it.
#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/vector.h>

#include "bindings/python.h"
#include "timeline/replay.h"

namespace nb = nanobind;

namespace ascsim {
namespace {

nb::dict replay_for_python(Recording& recording, const RateList& rates, L2* l2, int64_t max_events) {
    Timeline timeline;
    {
        nb::gil_scoped_release unlocked;
        timeline = replay(recording, std::bit_cast<Rates>(rates), l2, max_events);
    }
    nb::list cores, lines, events;
    double cube_operations = 0, vector_operations = 0, tile_steps = 0, repeats = 0;
    size_t size = 0;
    for (size_t i = 0; i < timeline.cores.size(); ++i) {
        const CoreRecord& record = recording.cores[i];
        const Timeline::Core& core = timeline.cores[i];
        cores.append(
            nb::make_tuple(core.place, record.is_cube, core.start, core.end, core.gated, core.busy, core.occupied));
        cube_operations += record.cube_operations, vector_operations += record.vector_operations;
        tile_steps += record.tile_steps, repeats += record.repeats, size += record.size();
    }
    for (size_t i = 0; i < timeline.lines.size(); ++i)
        if (const Timeline::Line& line = timeline.lines[i]; line.instructions)
            lines.append(nb::make_tuple(i / 4, bool(i & 2), line.pipe, line.instructions, line.busy, line.waited,
                                        line.conflicts, line.small, line.misaligned, line.blocked));
    for (const Timeline::Event& e : timeline.events)
        events.append(nb::make_tuple(e.core, e.pipe, e.site, e.start, e.duration, e.instructions, e.block, e.bytes,
                                     e.waited, e.waited_site, e.waited_core, e.idle, e.other_sites));
    nb::dict result;
    result["cores"] = cores, result["lines"] = lines, result["events"] = events;
    result["end"] = timeline.end, result["group"] = timeline.group, result["hbm_cycles"] = timeline.hbm_cycles;
    result["gm_bytes"] = timeline.gm_bytes, result["hbm_bytes"] = timeline.hbm_bytes, result["record_bytes"] = size;
    result["cube_ops"] = cube_operations, result["vector_ops"] = vector_operations;
    result["tile_steps"] = tile_steps, result["repeats"] = repeats, result["l2_cycles"] = timeline.l2_cycles;
    // Whether some of its blocks can stand for all: they run side by side, and wait for no other.
    const size_t per_block = recording.cube_cores + recording.vector_cores;
    result["are_apart"] = recording.gate_posts.size() == 1 && recording.cores.size() == recording.room * per_block;
    result["entries"] = recording.entries, result["room"] = recording.room;
    return result;
}

double repaired_end(Recording& recording, const RateList& rates, int kind, std::vector<uint32_t> sites,
                    std::vector<double> shares, std::vector<int64_t> blocks) {
    nb::gil_scoped_release unlocked;
    return replay_repaired(recording, std::bit_cast<Rates>(rates),
                           {Repair::Kind(kind), std::move(sites), std::move(shares), std::move(blocks)});
}

} // namespace

void bind_timing(nb::module_& module) {
    nb::class_<L2>(module, "L2").def(nb::init<int64_t>());
    nb::class_<Recording>(module, "Recording")
        .def("replay", replay_for_python, nb::arg("rates"), nb::arg("l2").none(), nb::arg("max_events"))
        .def("digest", &Recording::digest)
        .def_ro("entries", &Recording::entries)
        .def("repaired_end", repaired_end);
}

} // namespace ascsim
