// REG_OP describes an operator to the graph compiler. A call goes by its OpDef, so this only has to compile.
#pragma once
#include "ascsim/host/registries.h"

namespace ascsim {

struct Prototype {
    Prototype also() const;
};

} // namespace ascsim

#define REG_OP(Type) static_assert(sizeof(::ascsim::Prototype()
#define INPUT(...) also()
#define OPTIONAL_INPUT(...) also()
#define DYNAMIC_INPUT(...) also()
#define OUTPUT(...) also()
#define DYNAMIC_OUTPUT(...) also()
#define ATTR(...) also()
#define REQUIRED_ATTR(...) also()
#define DATATYPE(...) also()
#define OP_END_FACTORY_REG(Type) also()));
