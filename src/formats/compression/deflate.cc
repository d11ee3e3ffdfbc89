#include "formats/compression/deflate.h"

#include <isa-l/igzip_lib.h>

#include <cstdint>
#include <vector>

#include "base/error.h"

namespace sluice::formats {

void Deflate(std::span<const std::string_view> inputs, DeflateEffort effort, DeflateFraming framing,
             ByteBuffer& out) {
  thread_local std::vector<uint8_t> workspace(ISAL_DEF_LVL3_DEFAULT);
  isal_zstream stream;
  isal_deflate_init(&stream);
  stream.level = effort == DeflateEffort::kFast ? 1 : 3;
  stream.level_buf = workspace.data();
  stream.level_buf_size = workspace.size();
  stream.gzip_flag = framing == DeflateFraming::kGzip ? IGZIP_GZIP : IGZIP_DEFLATE;
  const isal_zstate_state done = framing == DeflateFraming::kSegment ? ZSTATE_NEW_HDR : ZSTATE_END;

  for (const std::string_view& input : inputs) {
    stream.next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(input.data()));
    stream.avail_in = input.size();
    const bool is_last = &input == &inputs.back();
    if (is_last) {
      stream.flush = framing == DeflateFraming::kSegment ? FULL_FLUSH : NO_FLUSH;
      stream.end_of_stream = framing != DeflateFraming::kSegment;
    }
    do {
      const int64_t room = stream.avail_in + stream.avail_in / 64 + 1024;
      stream.next_out = reinterpret_cast<uint8_t*>(out.Reserve(room));
      stream.avail_out = room;
      if (const int code = isal_deflate(&stream); code != COMP_OK) {
        Throw(ErrorKind::kFatal, "deflate failed with ISA-L's error {}", code);
      }
      out.Advance(room - stream.avail_out);
    } while (stream.avail_in > 0 ||
             (is_last && (stream.avail_out == 0 || stream.internal_state.state != done)));
  }
}

}  // namespace sluice::formats
