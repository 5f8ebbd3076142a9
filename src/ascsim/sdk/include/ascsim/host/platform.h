// The toolkit's headers about the chip.
#pragma once
#include "ascsim/host/contexts.h"
#include "tiling/platform/platform_ascendc.h"
