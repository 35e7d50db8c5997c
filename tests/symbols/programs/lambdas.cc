#include "burn.h"

volatile long sink;

namespace app {
namespace {
struct Counter {
    __attribute__((always_inline)) void step() const { SPIN(200000); }
};
}

template <class F> __attribute__((noinline, flatten)) void run(F work) {
    FOR_CPU_MS(30) work();
}

template <class A, class B> __attribute__((noinline)) auto is_less(A a, B b) -> decltype(a < b) {
    BURN(30);
    return a < b;
}

KEEP void load() {
    run([] { Counter().step(); });
}

KEEP void save() {
    run([] { SPIN(200001); }), run([] { SPIN(200002); });
}
}

struct TypeWithAFairlyLongNameAsInRealCode { bool operator<(long other) const { return sink < other; } };

int main(int argc, char **) {
    auto own_code = [&](int ms) __attribute__((noinline)) { BURN(ms + argc); };
    app::load(), app::save(), own_code(30);
    sink = app::is_less(TypeWithAFairlyLongNameAsInRealCode(), argc);
}
