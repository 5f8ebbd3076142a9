// The checks of an aclnn function's arguments.
#pragma once
#include "ascsim/host/opdev.h"

#define ASCSIM_REQUIRE(condition, leave, ...) OP_CHECK(condition, ASCSIM_COMPLAIN(__VA_ARGS__), leave)
#define ASCSIM_TYPE_OF(tensor) "`" #tensor "` is ", ::op::ToString((tensor)->GetDataType())
#define ASCSIM_SHAPE_OF(tensor) "`" #tensor "` has the shape ", ::op::ToString((tensor)->GetViewShape())
#define ASCSIM_RANK_IS(tensor, relation, rank, leave)                                                                  \
    ASCSIM_REQUIRE(int64_t((tensor)->GetViewShape().GetDimNum()) relation int64_t(rank), leave,                        \
                   ASCSIM_SHAPE_OF(tensor), ", and its rank must be " #relation " ", rank)

#define OP_CHECK_NULL(pointer, leave) ASCSIM_REQUIRE((pointer) != nullptr, leave, "`" #pointer "` is null")
#define OP_CHECK_COMM_INPUT(size, executor) OP_CHECK_NULL((size) ? (executor) : nullptr, return ACLNN_ERR_PARAM_NULLPTR)
#define OP_CHECK_DTYPE_NOT_SUPPORT(tensor, types, leave)                                                               \
    ASCSIM_REQUIRE(::op::CheckType((tensor)->GetDataType(), types), leave, ASCSIM_TYPE_OF(tensor), ", not one of ",    \
                   ::op::ToString(types))
#define OP_CHECK_DTYPE_NOT_MATCH(tensor, type, leave) OP_CHECK_DTYPE_NOT_SUPPORT(tensor, {type}, leave)
#define OP_CHECK_DTYPE_NOT_SAME(first, second, leave) OP_CHECK_DTYPE_NOT_MATCH(first, (second)->GetDataType(), leave)
#define OP_CHECK_RESULT_DTYPE_CAST_FAILED(from, to, leave)                                                             \
    ASCSIM_REQUIRE(::op::CanCast(from, to), leave, ::op::ToString(from), " cannot be cast to ", ::op::ToString(to))
#define OP_CHECK_BROADCAST_WITH_SHAPE(tensor, shape, leave)                                                            \
    ASCSIM_REQUIRE(::op::CheckBroadcastShape((tensor)->GetViewShape(), shape), leave, ASCSIM_SHAPE_OF(tensor),         \
                   ", which does not broadcast with ", ::op::ToString(shape))
#define OP_CHECK_BROADCAST(first, second, leave) OP_CHECK_BROADCAST_WITH_SHAPE(first, (second)->GetViewShape(), leave)
#define OP_CHECK_BROADCAST_AND_INFER_SHAPE(first, second, shape, leave)                                                \
    ASCSIM_WHEN(!::op::BroadcastInferShape((first)->GetViewShape(), (second)->GetViewShape(), shape), leave)
#define OP_CHECK_SHAPE_NOT_EQUAL_WITH_EXPECTED_SIZE(tensor, shape, leave)                                              \
    ASCSIM_REQUIRE((tensor)->GetViewShape() == (shape), leave, ASCSIM_SHAPE_OF(tensor), ", not ", ::op::ToString(shape))
#define OP_CHECK_SHAPE_NOT_EQUAL(first, second, leave)                                                                 \
    OP_CHECK_SHAPE_NOT_EQUAL_WITH_EXPECTED_SIZE(first, (second)->GetViewShape(), leave)
#define OP_CHECK_WRONG_DIMENSION(tensor, rank, leave) ASCSIM_RANK_IS(tensor, ==, rank, leave)
#define OP_CHECK_MAX_DIM(tensor, rank, leave) ASCSIM_RANK_IS(tensor, <=, rank, leave)
#define OP_CHECK_MIN_DIM(tensor, rank, leave) ASCSIM_RANK_IS(tensor, >=, rank, leave)
#define OP_CHECK_TENSORLIST_SIZE_EQUAL(first, second, leave)                                                           \
    ASCSIM_REQUIRE((first)->Size() == (second)->Size(), leave, "`" #first "` and `" #second "` differ in length")
#define OP_CHECK_INFERSHAPE(has_failed, leave, ...) OP_CHECK(!(has_failed), OP_LOGE(0, __VA_ARGS__), leave)
#define OP_CHECK_ADD_TO_LAUNCHER_LIST_AICORE OP_CHECK_INFERSHAPE
