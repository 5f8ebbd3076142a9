// ge::Shape, which the size helpers of the high-level API take.
#pragma once
#include "graph/types.h"

namespace ge {

class Shape {
public:
    Shape() = default;
    explicit Shape(const std::vector<int64_t>& dims) : dims_(dims) {}
    size_t GetDimNum() const { return dims_.size(); }
    int64_t GetDim(size_t index) const { return index < dims_.size() ? dims_[index] : 0; }
    graphStatus SetDim(size_t index, int64_t value) {
        return index < dims_.size() ? (dims_[index] = value, GRAPH_SUCCESS) : GRAPH_FAILED;
    }
    std::vector<int64_t> GetDims() const { return dims_; }
    int64_t GetShapeSize() const {
        int64_t size = !dims_.empty();
        for (const int64_t dim : dims_) size = dim < 0 || size < 0 ? -1 : size * dim;
        return size;
    }

private:
    std::vector<int64_t> dims_;
};

} // namespace ge
