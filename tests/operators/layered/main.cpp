// Every other int32 of a row, spread over two rows, plus the step that the command line gives.
#include <cstdio>
#include <cstdlib>

#include "acl/acl.h"
#include "aclnnop/aclnn_offset.h"

int main(int, char** arguments) {
    aclInit(nullptr), aclrtSetDevice(0);
    int32_t values[6] = {1, -1, 2, -1, 3, -1};
    void *in, *out;
    aclrtMalloc(&in, 24, ACL_MEM_MALLOC_HUGE_FIRST), aclrtMalloc(&out, 24, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemcpy(in, 24, values, 24, ACL_MEMCPY_HOST_TO_DEVICE);
    const int64_t shape[] = {2, 3}, strides[] = {3, 1}, two = 2, six = 6;
    aclTensor* x = aclCreateTensor(shape + 1, 1, ACL_INT32, &two, 0, ACL_FORMAT_ND, &six, 1, in);
    aclTensor* y = aclCreateTensor(shape, 2, ACL_INT32, strides, 0, ACL_FORMAT_ND, shape, 2, out);
    double step = atof(arguments[1]);
    uint64_t size;
    aclOpExecutor* executor;
    if (aclnnOffsetGetWorkspaceSize(x, aclCreateScalar(&step, ACL_DOUBLE), y, &size, &executor)) return 1;
    if (aclnnOffset(nullptr, size, executor, nullptr)) return 1;
    aclrtLaunchHostFunc(nullptr, [](void* text) { puts((char*)text); }, (void*)"done");
    aclrtMemcpy(values, 24, out, 24, ACL_MEMCPY_DEVICE_TO_HOST);
    for (int32_t value : values) printf("%d ", value);
}
