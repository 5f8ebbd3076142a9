// Scenarios for test_hostqueue_acltdt.py, chosen by the first argument. All use the queue "in", and some "out".
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include "acl/acl.h"
#include "acl/acl_tdt.h"

#define EXPECT(condition) ((condition) ? void() : (printf("line %d: %s\n", __LINE__, #condition), exit(9)))

acltdtDataset* datasetOf(std::vector<acltdtDataItem*> items) {
    acltdtDataset* dataset = acltdtCreateDataset();
    for (acltdtDataItem* item : items) EXPECT(acltdtAddDataItem(dataset, item) == ACL_SUCCESS);
    return dataset;
}

acltdtDataItem* tensor(std::vector<int64_t> dims, aclDataType type, void* data, size_t size) {
    return acltdtCreateDataItem(ACL_TENSOR_DATA_TENSOR, dims.data(), dims.size(), type, data, size);
}

acltdtDataItem* ending(acltdtTensorType kind) { return acltdtCreateDataItem(kind, nullptr, 0, ACL_BOOL, nullptr, 0); }

acltdtTensorType kindOf(acltdtDataset* dataset) { return acltdtGetTensorTypeFromItem(acltdtGetDataItem(dataset, 0)); }

int32_t numbers[] = {7, -1};
acltdtDataset* pair() { return datasetOf({tensor({2}, ACL_INT32, numbers, sizeof numbers)}); }

// Takes each message apart with the getters, and sends it on as new items.
void echo(acltdtChannelHandle* in) {
    acltdtChannelHandle* out = acltdtCreateChannel(0, "out");
    acltdtDataset* received = acltdtCreateDataset();
    while (acltdtReceiveTensor(in, received, 0) == ACL_SUCCESS) {
        std::vector<acltdtDataItem*> items;
        for (size_t index = 0; index < acltdtGetDatasetSize(received); ++index) {
            const acltdtDataItem* item = acltdtGetDataItem(received, index);
            std::vector<int64_t> dims(acltdtGetDimNumFromItem(item));
            EXPECT(acltdtGetDimsFromItem(item, dims.data(), dims.size()) == ACL_SUCCESS);
            EXPECT((uintptr_t)acltdtGetDataAddrFromItem(item) % 16 == 0);
            EXPECT((kindOf(received) == ACL_TENSOR_DATA_TENSOR) == (acltdtGetDataTypeFromItem(item) >= 0));
            items.push_back(acltdtCreateDataItem(acltdtGetTensorTypeFromItem(item), dims.data(), dims.size(),
                                                 acltdtGetDataTypeFromItem(item), acltdtGetDataAddrFromItem(item),
                                                 acltdtGetDataSizeFromItem(item)));
        }
        EXPECT(acltdtSendTensor(out, datasetOf(items), -1) == ACL_SUCCESS);
    }
}

void rules(acltdtChannelHandle* channel) {
    EXPECT(!acltdtCreateChannelWithCapacity(0, "a", 1) && !acltdtCreateChannelWithCapacity(0, "a", 8193));
    EXPECT(!acltdtCreateChannel(0, std::string(128, 'a').c_str()) && !acltdtCreateChannel(0, nullptr));
    acltdtDataset *received = acltdtCreateDataset(), *sent = pair();
    size_t size = 9;
    for (int32_t timeout : {0, 10}) EXPECT(acltdtReceiveTensor(channel, received, timeout) == 207013);
    EXPECT(acltdtSendTensor(channel, sent, 0) == ACL_SUCCESS);
    numbers[0] = 8;
    EXPECT(acltdtSendTensor(channel, sent, 0) == ACL_SUCCESS);
    for (int32_t timeout : {0, 10}) EXPECT(acltdtSendTensor(channel, sent, timeout) == 207014);
    EXPECT(acltdtQueryChannelSize(channel, &size) == ACL_SUCCESS && size == 2);
    EXPECT(acltdtReceiveTensor(channel, sent, 0) == ACL_ERROR_INVALID_PARAM);
    EXPECT(acltdtReceiveTensor(channel, received, -2) == ACL_ERROR_INVALID_PARAM);
    EXPECT(acltdtReceiveTensor(channel, received, 0) == ACL_SUCCESS);
    acltdtDataItem* item = acltdtGetDataItem(received, 0);
    EXPECT(*(int32_t*)acltdtGetDataAddrFromItem(item) == 7 && !acltdtGetDataItem(received, 1));
    EXPECT(acltdtGetDimsFromItem(item, nullptr, 0) == ACL_ERROR_INVALID_PARAM);
    EXPECT(acltdtDestroyDataItem(item) == ACL_ERROR_INVALID_PARAM);
    EXPECT(acltdtCleanChannel(channel) == ACL_SUCCESS);
    EXPECT(acltdtQueryChannelSize(channel, &size) == ACL_SUCCESS && size == 0);

    char text[20] = "not a string table";
    for (acltdtDataset* wrong : {datasetOf({tensor({3}, ACL_INT32, numbers, sizeof numbers)}),
                                 datasetOf({tensor({1}, ACL_STRING, text, sizeof text)}),
                                 datasetOf({acltdtGetDataItem(sent, 0), ending(ACL_TENSOR_DATA_END_OF_SEQUENCE)})})
        EXPECT(acltdtSendTensor(channel, wrong, 0) == ACL_ERROR_INVALID_PARAM);
    void* onDevice;
    EXPECT(aclrtMalloc(&onDevice, 4, ACL_MEM_MALLOC_HUGE_FIRST) == ACL_SUCCESS);
    EXPECT(!tensor({1}, ACL_INT32, onDevice, 4) && !tensor({1}, ACL_INT32, nullptr, 4));
    EXPECT(!tensor(std::vector<int64_t>(129, 1), ACL_INT32, numbers, 4));
    EXPECT(acltdtGetTensorTypeFromItem(nullptr) == ACL_TENSOR_DATA_UNDEFINED);
    EXPECT(acltdtSendTensor(channel, acltdtCreateDataset(), 0) == ACL_SUCCESS);
    EXPECT(acltdtReceiveTensor(channel, received, 0) == ACL_ERROR_FAILURE);
    EXPECT(acltdtSendTensor(channel, datasetOf({tensor({16}, ACL_INT4, numbers, 8)}), 0) == ACL_SUCCESS);
    EXPECT(acltdtReceiveTensor(channel, received, 0) == ACL_SUCCESS);
    EXPECT(acltdtGetDataTypeFromItem(acltdtGetDataItem(received, 0)) == ACL_INT4);

    std::thread reader([&] {
        for (int count = 0; count < 50; ++count) EXPECT(acltdtReceiveTensor(channel, received, -1) == ACL_SUCCESS);
        EXPECT(acltdtReceiveTensor(channel, received, -1) == ACL_SUCCESS);
        EXPECT(kindOf(received) == ACL_TENSOR_DATA_END_OF_SEQUENCE);
        EXPECT(acltdtReceiveTensor(channel, received, -1) == 207013);
    });
    for (int count = 0; count < 50; ++count) EXPECT(acltdtSendTensor(channel, sent, -1) == ACL_SUCCESS);
    EXPECT(acltdtSendTensor(channel, datasetOf({ending(ACL_TENSOR_DATA_END_OF_SEQUENCE)}), -1) == ACL_SUCCESS);
    while (acltdtQueryChannelSize(channel, &size) == ACL_SUCCESS && size) usleep(1000);
    usleep(20000);
    EXPECT(acltdtStopChannel(channel) == ACL_SUCCESS);
    reader.join();

    EXPECT(acltdtDestroyDataset(received) == ACL_SUCCESS && acltdtDestroyChannel(channel) == ACL_SUCCESS);
    EXPECT(acltdtSendTensor(channel, sent, 0) == ACL_ERROR_RT_PARAM_INVALID);
    EXPECT(acltdtCreateChannel(0, "left open"));
}

struct EndsAtExit {
    acltdtChannelHandle* channel = nullptr;
    ~EndsAtExit() {
        if (channel) acltdtSendTensor(channel, datasetOf({ending(ACL_TENSOR_DATA_END_OF_SEQUENCE)}), -1);
    }
} endsAtExit;

int main(int, char** argv) {
    const std::string scenario = argv[1];
    aclInit(nullptr);
    aclrtSetDevice(0);
    acltdtChannelHandle* channel = acltdtCreateChannelWithCapacity(0, "in", 2);
    EXPECT(channel);
    if (scenario == "echo") return echo(channel), 0;
    if (scenario == "rules") return rules(channel), 0;
    if (scenario == "read") {
        acltdtDataset* received = acltdtCreateDataset();
        return acltdtReceiveTensor(channel, received, -1) != ACL_SUCCESS || kindOf(received) != ACL_TENSOR_DATA_TENSOR;
    }
    EXPECT(acltdtSendTensor(channel, pair(), -1) == ACL_SUCCESS);
    if (scenario == "end in a destructor") endsAtExit.channel = channel;
    if (scenario == "fail") exit(3);
    if (scenario == "crash") abort();
    if (scenario == "slice") ending(ACL_TENSOR_DATA_SLICE_TENSOR);
}
