#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "convert/conventions.h"
#include "convert/time_zone.h"

namespace orc {
class Type;
struct ColumnVectorBatch;
}  // namespace orc

// From liborc's vectors to Sluice's columns.
namespace sluice::formats::orc {

// What a stripe's dates and times are relative to.
struct Clock {
  convert::TimeZone writer_zone;
  bool hybrid_calendar = false;
  convert::Conventions conventions;
};

// Null for a type that cannot be read.
std::shared_ptr<arrow::DataType> TypeOf(const ::orc::Type& type);

// The batch must have tight numeric vectors.
std::shared_ptr<arrow::Array> ReadColumn(const ::orc::Type& type, const ::orc::ColumnVectorBatch& batch,
                                         const Clock& clock);

// Once a row reader has been made: throws unless liborc leaves time zones to Sluice.
void CheckZonesAreOurs();

}  // namespace sluice::formats::orc
