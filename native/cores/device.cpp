#include "cores/device.h"

namespace ascsim {

static std::array<Device*, DEVICES> devices{};

Device& Device::numbered(int number) {
    Device*& device = devices.at(number);
    if (!device) device = new Device{number, GlobalMemory(arena.part(number), arena.part_size)};
    return *device;
}

Device* Device::holding(Address address) {
    const uint64_t part = (address - arena.part(0)) / arena.part_size;
    return part < devices.size() ? devices[part] : nullptr;
}

} // namespace ascsim
