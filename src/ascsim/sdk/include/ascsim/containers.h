// Strings and vectors as arguments of call_host.
#pragma once
#include <string>
#include <vector>

#include "ascsim/bridge.h"

namespace ascsim {

template <> struct Passing<std::string> {
    static Argument of(const std::string& text) { return {Kind::AS_TEXT, 0, int64_t(text.c_str())}; }
};

template <class T> struct Passing<std::vector<T>> {
    static void item(const std::vector<T>& all, size_t index, Argument& found) { found = Passing<T>::of(all[index]); }
    static Argument of(const std::vector<T>& all) {
        return {Kind::AS_ITEMS, 0, int64_t(&all), int64_t(all.size()), int64_t(&item)};
    }
};

} // namespace ascsim
