// Preloaded on ARM, it hides the AES instructions, which the cores of a Raspberry Pi 4 lack.
#include <dlfcn.h>
#include <sys/auxv.h>

extern "C" unsigned long getauxval(unsigned long type) noexcept {
    const auto real = reinterpret_cast<decltype(&getauxval)>(dlsym(RTLD_NEXT, "getauxval"));
    return real(type) & ~(type == AT_HWCAP ? HWCAP_AES | HWCAP_PMULL : 0UL);
}
