// The internal instructions through which one core works for another, or waits for it.
#include "cores/step.h"

namespace ascsim {

bool run_send_signal(Step& step, const send_signal_params& p) {
    step.core.launch.signal(step.core, {p.channel, p.number, p.part}, p.pipe, step.site);
    return true;
}

bool run_await_signal(Step& step, const await_signal_params& p) {
    step.core.current_site = step.site;
    const auto* rule = reinterpret_cast<const char*>(p.hangRule);
    step.core.launch.await(step.core, {p.channel, p.number, p.part}, p.signals, p.waiters, rule, step.site);
    return true;
}

bool run_await_either(Step& step, const await_either_params& p) {
    Launch& launch = step.core.launch;
    const auto is_sent = [&] {
        return launch.signals.contains({p.channel, p.number, p.part}) ||
               launch.signals.contains({p.otherChannel, p.otherNumber, p.part});
    };
    launch.wait(step.core, is_sent, reinterpret_cast<const char*>(p.hangRule), step.site, {});
    return true;
}

bool run_take_workspace(Step& step, const take_workspace_params& p) {
    Launch& launch = step.core.launch;
    if (uint64_t(p.size) > launch.system_workspace.size)
        launch.system_workspace = {uint64_t(p.start), uint64_t(p.size)}, launch.system_workspace_site = step.site;
    return true;
}

bool run_relay_copies(Step& step, const relay_copies_params& p) {
    step.core.buffers.relays_copies = p.isOn;
    return true;
}

} // namespace ascsim
