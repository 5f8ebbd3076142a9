// Which of the elements that a traced instruction read went into one that it wrote.
//
// Every handler carries definedness from its sources to its results. So the instruction is run again with some of its
// sources marked as uninitialised, and those that matter are found by halving. No handler says its layout twice.
#pragma once
#include "tracing/tracer.h"

namespace ascsim {

struct Place {
    Memory memory;
    Address address;
    int64_t size;
};

// Each is the index of an access and an element's address. With `only_itself`, only the same place is tried.
std::vector<std::pair<int, Address>> sources_of(const TracedStep& step, Place result, bool only_itself);

} // namespace ascsim
