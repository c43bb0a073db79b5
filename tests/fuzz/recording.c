// Our own format. An input that starts as a recording does is read as it is. Any other is bare
// records, which get their compression and checksums here, so that mutations reach past those.
// CHUNK_MAGIC parts its chunks, and two in a row start a segment.
#include <zlib.h>
#include <zstd.h>

#include "formats/buffer.h"
#include "formats/recording_format.h"
#include "fuzz.h"

static void add_chunk(struct buffer *file, struct chunk_header header, struct bytes records)
{
    size_t bound = ZSTD_compressBound(records.size);
    vector_reserve(file, file->count + sizeof(header) + bound);
    uint8_t *stored = file->items + file->count + sizeof(header);
    header.stored_size = ZSTD_compress(stored, bound, records.data, records.size, ZSTD_minCLevel());
    header.raw_size = records.size;
    header.header_checksum = crc32_z(0, (const uint8_t *)&header, CHUNK_CHECKED_SIZE);
    header.checksum = crc32_z(header.header_checksum, stored, header.stored_size);
    buffer_bytes(file, &header, sizeof(header));
    file->count += header.stored_size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size >= RECORDING_MAGIC_SIZE && memcmp(data, RECORDING_MAGIC, RECORDING_MAGIC_SIZE) == 0) {
        show_file((struct bytes){data, size});
        return 0;
    }
    AUTO_VECTOR struct buffer file = {0};
    buffer_bytes(&file, RECORDING_MAGIC, RECORDING_MAGIC_SIZE);
    buffer_bytes(&file, &(uint32_t){RECORDING_VERSION}, sizeof(uint32_t));
    struct chunk_header header = {CHUNK_MAGIC};
    for (size_t at = 0; at < size; header.sequence++) {
        const uint8_t *end = memmem(data + at, size - at, CHUNK_MAGIC, CHUNK_MAGIC_SIZE);
        struct bytes records = {data + at, end ? (size_t)(end - data) - at : size - at};
        header.segment += records.size == 0;
        add_chunk(&file, header, records);
        at += records.size + CHUNK_MAGIC_SIZE;
    }
    show_file((struct bytes){file.items, file.count});
    return 0;
}
