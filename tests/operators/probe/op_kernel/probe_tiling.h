#pragma once
#include "ascendc/host_api/tiling/template_argument.h"

struct Span {
    int32_t first;
    int64_t end;
};
struct ProbeTiling {
    Span span;
    uint8_t divisor;
    int16_t cores[2];
};

#define LARGEST_FACTOR 10U
ASCENDC_TPL_ARGS_DECL(Probe, ASCENDC_TPL_DATATYPE_DECL(T, C_DT_FLOAT, C_DT_INT32),
                      ASCENDC_TPL_UINT_DECL(factor, ASCENDC_TPL_4_BW, ASCENDC_TPL_UI_MIX, 1, 2, 4, LARGEST_FACTOR),
                      ASCENDC_TPL_BOOL_DECL(isUnlisted, 0, 1), );
ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_KERNEL_TYPE_SEL(ASCENDC_TPL_MIX_AIV_1_0),
                                     ASCENDC_TPL_DATATYPE_SEL(T, C_DT_FLOAT, C_DT_INT32),
                                     ASCENDC_TPL_UINT_SEL(factor, ASCENDC_TPL_UI_LIST, 2, 3, 4, LARGEST_FACTOR),
                                     ASCENDC_TPL_BOOL_SEL(isUnlisted, false)));
