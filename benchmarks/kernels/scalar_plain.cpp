// The loop of scalar.asc over a volatile array. Prints the seconds that it took.
#include <chrono>
#include <cstdint>
#include <cstdio>

constexpr uint32_t SIZE = 10000, PASSES = 5000;
volatile int32_t values[SIZE];

int main() {
    const auto start = std::chrono::steady_clock::now();
    for (uint32_t pass = 0; pass < PASSES; ++pass)
        for (uint32_t i = 0; i < SIZE; ++i) values[i] = values[i] + i;
    printf("%f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    return values[7] != 7 * PASSES;
}
