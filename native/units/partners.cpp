#include "units/partners.h"

namespace ascsim {

bool write_to_partner(Step& step, int64_t index, Spans spans) {
    Core& core = step.core;
    Launch& launch = core.launch;
    if (core.info.is_cube ? index >= launch.vector_cores : !launch.cube_cores)
        step.fail("cube.no_partner", 0, {{"id", index}});
    const uint32_t id = core.info.block * launch.cores_per_block() + (core.info.is_cube ? 1 + index : 0);
    // A core gets its memories when it starts.
    const auto has_started = [&launch, id] { return !launch.resident(id) || launch.resident(id)->info.base; };
    if (!has_started()) launch.wait(core, has_started, {}, step.site, {});
    Core* partner = launch.resident(id);
    if (!partner) return false;

    // For the length of the write, this core's view of that memory is the partner's.
    struct Borrowed {
        Core &core, &partner;
        int memory;
        void exchange() const {
            std::swap(core.info.base, partner.info.base), std::swap(core.touched[memory], partner.touched[memory]);
        }
        ~Borrowed() { exchange(); }
    };
    step[0].address += partner->info.base - core.info.base;
    const Borrowed borrowed{core, *partner, int(step[0].memory)};
    borrowed.exchange();
    return step.write(0, spans), true;
}

} // namespace ascsim
