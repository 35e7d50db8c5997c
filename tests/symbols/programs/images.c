/* Time in two libraries that come as headers: stb's image writer and xxHash. */
#define STB_IMAGE_WRITE_STATIC
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb/stb_image_write.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "burn.h"

enum { SIDE = 128 };
static unsigned char pixels[SIDE * SIDE * 3];

static void digest(void *sum, void *bytes, int size) {
    for (int round = 0; round < 20; round++) *(XXH64_hash_t *)sum += XXH3_64bits(bytes, size) + XXH64(bytes, size, round);
}

int main(void) {
    XXH64_hash_t sum = 0;
    for (unsigned i = 0; i < sizeof pixels; i++) pixels[i] = i * i >> 9;
    FOR_CPU_MS(300) {
        stbi_write_png_to_func(digest, &sum, SIDE, SIDE, 3, pixels, 0);
        stbi_write_jpg_to_func(digest, &sum, SIDE, SIDE, 3, pixels, 90);
    }
    return sum == 0;
}
