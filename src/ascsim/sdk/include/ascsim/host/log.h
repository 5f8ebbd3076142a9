// The logging and checking macros of host code. Errors become part of the message that a failed call raises.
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

namespace Ops::Base {

inline std::string ToString(ge::DataType type) { return ge::TypeUtils::DataTypeToSerialString(type); }
inline std::string ToString(ge::Format format) { return ge::TypeUtils::FormatToSerialString(format); }
inline std::string ToString(const gert::Shape& shape) {
    std::string text;
    for (size_t i = 0; i < shape.GetDimNum(); ++i) text += (i ? ", " : "") + std::to_string(shape[i]);
    return "[" + text + "]";
}
inline std::string GetOpInfo(const std::string& name) { return name; }
inline std::string GetOpInfo(const gert::ComputeNodeInfo* node) { return node ? node->GetNodeName() : "nil"; }
inline const char* GetSafeStr(const std::string& text) { return text.c_str(); }

} // namespace Ops::Base

#define DLOG_DEBUG 0
#define DLOG_INFO 1
#define DLOG_WARN 2
#define DLOG_ERROR 3
#define OP_MODULE_ID 63
inline int32_t CheckLogLevel(int32_t, int32_t level) { return ascsim::logs(level); }

#define ASCSIM_LOG(level, ...)                                                                                         \
    (::ascsim::logs(::ascsim::level) ? ::ascsim::log(::ascsim::level, __FILE__, __LINE__, "" __VA_ARGS__) : void())
#define OP_LOGD(node, ...) ASCSIM_LOG(LOG_DEBUG, __VA_ARGS__)
#define OP_LOGI(node, ...) ASCSIM_LOG(LOG_INFO, __VA_ARGS__)
#define OP_LOGW(node, ...) ASCSIM_LOG(LOG_WARNING, __VA_ARGS__)
#define OP_LOGE(node, ...) ASCSIM_LOG(LOG_ERROR, __VA_ARGS__)
#define OP_LOGE_WITHOUT_REPORT OP_LOGE
// These repeat a logged error for the vendor's error manager.
#define REPORT_INNER_ERR_MSG(...) void()
#define REPORT_PREDEFINED_ERR_MSG(...) void()
#define OP_CHECK_IF(condition, logging, leave)                                                                         \
    do {                                                                                                               \
        if (condition) {                                                                                               \
            logging;                                                                                                   \
            leave;                                                                                                     \
        }                                                                                                              \
    } while (0)
#define OP_CHECK_NULL_WITH_CONTEXT(context, pointer)                                                                   \
    OP_CHECK_IF((pointer) == nullptr, OP_LOGE(context, "%s is null", #pointer), return ::ge::GRAPH_FAILED)
#ifndef likely
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#endif

#define ASCSIM_COMPLAIN(...) OP_LOGE(0, "%s", ::ascsim::phrase(__VA_ARGS__).c_str())
#define OP_LOGE_WITH_INVALID_INPUT(node, name) ASCSIM_COMPLAIN(name, " is missing")
#define OP_LOGE_FOR_INVALID_ARGUMENT_WITH_REASON(node, name, why) ASCSIM_COMPLAIN(name, ": ", why)
#define OP_LOGE_FOR_INVALID_CONFIG_WITH_REASON(node, file, name, given, why)                                           \
    ASCSIM_COMPLAIN(name, " in ", file, " is ", given, ": ", why)
#include "ascsim/host/log_forms.h"
