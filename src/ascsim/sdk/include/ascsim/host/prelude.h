// What an operator's host sources are precompiled with. It leaves out Ops::Base, whose names a source may use for
// itself.
#include <array>
#include <cstring>
#include <iostream>
#include <limits>
#include <mutex>
#include <numeric>
#include <tuple>
#include <unordered_set>

#include "ascsim/host/definition.h"

// Sources lean on the toolkit's headers for these.
using std::map, std::string, std::vector;
