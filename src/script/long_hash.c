/* The hash of Lua's long strings, which build.rs puts into Lua. It takes eight bytes at a time. */

#include <stdint.h>
#include <string.h>

static uint64_t mix(uint64_t hash, const char *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    hash = (hash ^ word) * 0x9e3779b97f4a7c15u;
    return hash ^ hash >> 32;
}

/* The length is at least eight. The last word may overlap the one before it. */
unsigned int ruddle_long_hash(const char *bytes, size_t length) {
    uint64_t hash = length;
    for (size_t offset = 0; offset + 8 < length; offset += 8) {
        hash = mix(hash, bytes + offset);
    }
    return (unsigned int)mix(hash, bytes + length - 8);
}
