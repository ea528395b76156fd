/* Opening a driver at run time, so that one binary works where none is installed. */
#include "backend/gpu/driver.h"

#include <dlfcn.h>

riffle_status riffle_load_symbols(const char *const *libraries, const riffle_symbol *symbols,
                                  size_t count)
{
    void *library = NULL;
    for (const char *const *name = libraries; *name && !library; name++) {
        library = dlopen(*name, RTLD_NOW | RTLD_LOCAL);
        if (!library && name == libraries) riffle_set_error("%s", dlerror());
    }
    if (!library) return RIFFLE_ERROR_UNAVAILABLE;
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(library, symbols[i].name);
        if (!address && !symbols[i].optional)
            return riffle_fail(RIFFLE_ERROR_UNAVAILABLE, "it is too old: %s", dlerror());
        memcpy(symbols[i].pointer, &address, sizeof address);
    }
    return RIFFLE_OK;
}
