// What the toolkit's ways of logging share.
#pragma once
#include <cinttypes>

#include "ascsim/host/contexts.h"
#include "ascsim/host/slog.h"

namespace ascsim {

template <class... Values> std::string phrase(const Values&... values) {
    std::ostringstream text;
    return (text << ... << values), text.str();
}

} // namespace ascsim

#define ASCSIM_LOG(level, ...)                                                                                         \
    (::ascsim::logs(::ascsim::level) ? ::ascsim::log(::ascsim::level, __FILE__, __LINE__, "" __VA_ARGS__) : void())
// These repeat a logged error for the vendor's error manager.
#define REPORT_INNER_ERR_MSG(...) void()
#define REPORT_PREDEFINED_ERR_MSG(...) void()
#define REPORT_INNER_ERROR(...) void()
#define FMK_FUNC_HOST_VISIBILITY
#define ASCSIM_WHEN(condition, ...)                                                                                    \
    do {                                                                                                               \
        if (condition) {                                                                                               \
            __VA_ARGS__;                                                                                               \
        }                                                                                                              \
    } while (0)
#ifndef likely
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#endif

#define ASCSIM_COMPLAIN(...) ASCSIM_LOG(LOG_ERROR, "%s", ::ascsim::phrase(__VA_ARGS__).c_str())
#define OP_LOGE_WITH_INVALID_INPUT(node, name) ASCSIM_COMPLAIN(name, " is missing")
#define OP_LOGE_FOR_INVALID_ARGUMENT_WITH_REASON(node, name, why) ASCSIM_COMPLAIN(name, ": ", why)
#define OP_LOGE_FOR_INVALID_CONFIG_WITH_REASON(node, file, name, given, why)                                           \
    ASCSIM_COMPLAIN(name, " in ", file, " is ", given, ": ", why)
#include "ascsim/host/log_forms.h"
