// The logging and checking macros of op_api code. Some have the names of those in log.h, and other parameters.
#pragma once
#include "ascsim/host/log_base.h"

#undef OP_LOGD
#undef OP_LOGI
#undef OP_LOGW
#undef OP_LOGE
#undef OP_LOGE_WITHOUT_REPORT
#undef OP_CHECK
#define OP_LOGD(...) ASCSIM_LOG(LOG_DEBUG, __VA_ARGS__)
#define OP_LOGI(...) ASCSIM_LOG(LOG_INFO, __VA_ARGS__)
#define OP_LOGW(...) ASCSIM_LOG(LOG_WARNING, __VA_ARGS__)
#define OP_LOGE(status, ...) ASCSIM_LOG(LOG_ERROR, __VA_ARGS__)
#define OP_LOGE_WITHOUT_REPORT OP_LOGE
#define OP_EVENT OP_LOGI
#define D_OP_LOGD(name, ...) ASCSIM_LOG(LOG_DEBUG, __VA_ARGS__)
#define D_OP_LOGI(name, ...) ASCSIM_LOG(LOG_INFO, __VA_ARGS__)
#define D_OP_LOGW(name, ...) ASCSIM_LOG(LOG_WARNING, __VA_ARGS__)
#define D_OP_LOGE(name, status, ...) ASCSIM_LOG(LOG_ERROR, __VA_ARGS__)

#define OP_CHECK(condition, logging, leave) ASCSIM_WHEN(!(condition), logging; leave)
#define OP_CHECK_NO_RETURN(condition, logging) ASCSIM_WHEN(!(condition), logging)
#define CHECK_RET(condition, status) OP_CHECK(condition, OP_LOGE(0, "%s does not hold", #condition), return status)
#define CHECK_COND(condition, status, ...) OP_CHECK(condition, OP_LOGE(0, __VA_ARGS__), return status)
#define CHECK_RET_CODE(call, ...)                                                                                      \
    ASCSIM_WHEN(const auto ascsim_status = (call), OP_LOGE(0, __VA_ARGS__); return ascsim_status)
#define RET_IF_NOT_SUCCESS(call) CHECK_RET_CODE(call, "%s has failed", #call)
#define OP_CHECK_NOTNULL(pointer) CHECK_COND((pointer) != nullptr, ACLNN_ERR_INNER_NULLPTR, "%s is null", #pointer)
