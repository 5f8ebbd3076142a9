#include "a_header_of_another_chip.h"

ge::graphStatus optiling::TileForAnotherChip(gert::TilingContext* context) { return ge::GRAPH_SUCCESS; }
