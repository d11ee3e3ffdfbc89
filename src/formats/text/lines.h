#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/column_builder.h"
#include "base/reject.h"
#include "convert/charset.h"
#include "formats/text/field_style.h"

namespace sluice::formats {

// What goes round and between the fields of a row.
struct RowLayout {
  std::string start;
  std::string between;
  std::string end;
  std::string null;
};

// Rows of text, end to end.
struct Lines {
  ByteBuffer bytes;
  std::vector<int64_t> ends;
};

// Joins spelt fields into rows in that charset, without a byte-order mark. Leaves out the rows in
// `rejects`, and adds those that the charset cannot hold.
Lines JoinLines(std::span<const FieldStyle::Column> columns, const RowLayout& layout,
                const convert::Charset& charset, std::vector<Reject>& rejects);

// What a file in that charset starts with. It is empty for all but the likes of UTF-16.
std::string ByteOrderMark(const convert::Charset& charset);

}  // namespace sluice::formats
