// What the toolkit's ways of logging share. Errors become part of the message that a failed call raises.
#pragma once
#include <stdarg.h>

#include <cinttypes>

#include "ascsim/host/contexts.h"

namespace ascsim {

enum LogLevel { LOG_DEBUG, LOG_INFO, LOG_WARNING, LOG_ERROR };

inline bool logs(int level) {
    const char* lowest = getenv("ASCEND_GLOBAL_LOG_LEVEL");
    return level == LOG_ERROR || (lowest && *lowest && level >= atoi(lowest));
}
inline void log(int level, const char* file, int line, const char* format, ...) {
    char text[2048];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    call_host("operators.hostcode.host_calls:log", level, file, line, text);
}
template <class... Values> std::string phrase(const Values&... values) {
    std::ostringstream text;
    return (text << ... << values), text.str();
}

} // namespace ascsim

#define DLOG_DEBUG 0
#define DLOG_INFO 1
#define DLOG_WARN 2
#define DLOG_ERROR 3
#define OP_MODULE_ID 63
#define DLOG_EVENT 0x10
#define DLOG_TYPE_DEBUG 0
#define DLOG_TYPE_RUN 2
#define RUN_LOG_MASK 0x01000000
// The module's number, in the toolkit's list.
enum { OP = OP_MODULE_ID };
inline int32_t CheckLogLevel(int32_t, int32_t level) { return level <= DLOG_ERROR && ascsim::logs(level); }
inline int32_t AlogCheckDebugLevel(uint32_t module, int32_t level) { return CheckLogLevel(module, level); }
template <class... Values> int32_t DlogRecord(int32_t module, int32_t level, const char* format, Values... values) {
    return CheckLogLevel(module, level) ? ascsim::log(level, "", 0, format, values...), 0 : 0;
}
template <class... Values> int32_t AlogRecord(uint32_t module, uint32_t, int32_t level, Values... values) {
    return DlogRecord(module, level, values...);
}
#define DlogSub(module, part, level, ...) DlogRecord(module, level, __VA_ARGS__)
#define OpLogSub(module, level, node, ...) DlogRecord(module, level, __VA_ARGS__)
#define dlog_error(module, ...) DlogRecord(module, DLOG_ERROR, __VA_ARGS__)

#define ASCSIM_LOG(level, ...)                                                                                         \
    (::ascsim::logs(::ascsim::level) ? ::ascsim::log(::ascsim::level, __FILE__, __LINE__, "" __VA_ARGS__) : void())
// These repeat a logged error for the vendor's error manager.
#define REPORT_INNER_ERR_MSG(...) void()
#define REPORT_PREDEFINED_ERR_MSG(...) void()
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
