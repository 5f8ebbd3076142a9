// The logging and checking macros of host code.
#pragma once
#include "ascsim/host/log_base.h"

namespace Ops::Base {

inline std::string ToString(ge::DataType type) { return ge::TypeUtils::DataTypeToSerialString(type); }
inline std::string ToString(ge::Format format) { return ge::TypeUtils::FormatToSerialString(format); }
inline std::string ToString(const gert::Shape& shape) {
    std::string text;
    for (size_t i = 0; i < shape.GetDimNum(); ++i) text += (i ? ", " : "") + std::to_string(shape[i]);
    return "[" + text + "]";
}
inline std::string ToString(const std::vector<const gert::Shape*>& shapes) {
    std::string text;
    for (const gert::Shape* shape : shapes) text += (text.empty() ? "" : ", ") + ToString(*shape);
    return "[" + text + "]";
}
inline std::string GetOpInfo(const std::string& name) { return name; }
inline std::string GetOpInfo(const gert::ComputeNodeInfo* node) { return node ? node->GetNodeName() : "nil"; }
inline const char* GetSafeStr(const std::string& text) { return text.c_str(); }

} // namespace Ops::Base

#undef OP_LOGD
#undef OP_LOGI
#undef OP_LOGW
#undef OP_LOGE
#define OP_LOGD(node, ...) ASCSIM_LOG(LOG_DEBUG, __VA_ARGS__)
#define OP_LOGI(node, ...) ASCSIM_LOG(LOG_INFO, __VA_ARGS__)
#define OP_LOGW(node, ...) ASCSIM_LOG(LOG_WARNING, __VA_ARGS__)
#define OP_LOGE(node, ...) ASCSIM_LOG(LOG_ERROR, __VA_ARGS__)
#define OP_LOGE_WITHOUT_REPORT OP_LOGE
#define D_OP_LOGD(node, ...) ASCSIM_LOG(LOG_DEBUG, __VA_ARGS__)
#define D_OP_LOGI(node, ...) ASCSIM_LOG(LOG_INFO, __VA_ARGS__)
#define D_OP_LOGW(node, ...) ASCSIM_LOG(LOG_WARNING, __VA_ARGS__)
#define D_OP_LOGE(node, ...) ASCSIM_LOG(LOG_ERROR, __VA_ARGS__)
#define OP_EVENT OP_LOGI
#define OP_LOGD_FULL(node, ...) ASCSIM_LOG(LOG_DEBUG, __VA_ARGS__)
#define OP_LOGE_LIBOPAPI_REPORT(node, ...) ASCSIM_LOG(LOG_ERROR, __VA_ARGS__)
#define OP_CHECK_IF(condition, logging, leave) ASCSIM_WHEN(condition, logging; leave)
#define OP_CHECK_NULL_WITH_CONTEXT(context, pointer)                                                                   \
    OP_CHECK_IF((pointer) == nullptr, OP_LOGE(context, "%s is null", #pointer), return ::ge::GRAPH_FAILED)
