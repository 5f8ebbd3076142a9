// The toolkit's lowest way of logging. Errors become part of the message that a failed call raises.
#pragma once
#include <stdarg.h>

#include "ascsim/bridge.h"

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
    call_host("operators.hostcode.host_calls:log", level, file, line, +text);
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
