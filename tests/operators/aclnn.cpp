// Calls the example operator through its generated aclnn functions.
#include <cstdio>
#include <vector>

#include "acl/acl.h"
#include "aclnn_weighted_sum.h"

const int64_t SHAPE[] = {3, 5}, STRIDES[] = {5, 1}, BYTES = 60;

aclTensor* filled(float value, void** memory, aclDataType type = ACL_FLOAT) {
    const std::vector<float> values(15, value);
    aclrtMalloc(memory, BYTES, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemcpy(*memory, BYTES, values.data(), BYTES, ACL_MEMCPY_HOST_TO_DEVICE);
    return aclCreateTensor(SHAPE, 2, type, STRIDES, 0, ACL_FORMAT_NCHW, SHAPE, 2, *memory);
}

int main() {
    aclrtSetDevice(0);
    void *other, *result;
    const aclTensor* terms[] = {filled(1, &other), filled(10, &other)};
    const float numbers[] = {2, 3};
    aclTensorList* x = aclCreateTensorList(terms, 2);
    aclFloatArray* weights = aclCreateFloatArray(numbers, 2);
    aclTensor *y = filled(0, &result), *wrong = filled(0, &other, ACL_INT32);
    uint64_t size;
    aclOpExecutor* executor;
    printf("%d ", aclnnWeightedSumGetWorkspaceSize(x, weights, nullptr, 0.5, wrong, &size, &executor));
    printf("%d ", aclnnWeightedSumGetWorkspaceSize(nullptr, weights, nullptr, 0.5, y, &size, &executor));
    printf("%d ", aclnnWeightedSumGetWorkspaceSize(x, aclCreateFloatArray(numbers, 1), nullptr, 0.5, y, &size, &executor));
    printf("%d ", aclnnWeightedSumGetWorkspaceSize(x, weights, nullptr, 0.5, y, &size, &executor));
    printf("%d ", aclnnWeightedSum(nullptr, size, executor, nullptr));
    printf("%d ", aclnnWeightedSum(nullptr, size, executor, nullptr));
    aclrtSynchronizeStream(nullptr);
    float values[15];
    aclrtMemcpy(values, BYTES, result, BYTES, ACL_MEMCPY_DEVICE_TO_HOST);
    printf("%g\n", values[14]);
}
