#include "convert/conventions.h"

#include "base/error.h"
#include "base/text.h"
#include "convert/charset.h"
#include "convert/date_formats.h"
#include "convert/time_zone.h"

namespace sluice::convert {

struct Conventions::Compiled {
  Spelling spelling;
  TimeZone zone;
  Charset charset;
};

Conventions::Conventions() : Conventions(Spelling()) {}

Conventions::Conventions(const Spelling& spelling) {
  const std::optional<TimeZone> zone = TimeZone::Find(spelling.time_zone);
  if (!zone) {
    Throw(ErrorKind::kBadJob,
          "common.column.timeZone: {} is not a time zone; write an offset such as GMT+8 or a name such as "
          "Asia/Shanghai",
          Excerpt(spelling.time_zone));
  }
  const std::optional<Charset> charset = Charset::Find(spelling.encoding);
  if (!charset) {
    Throw(ErrorKind::kBadJob,
          "common.column.encoding: {} is not a character set; write one such as UTF-8 or GBK",
          Excerpt(spelling.encoding));
  }
  const DateFormats checked(spelling, "");
  compiled_ = std::make_shared<const Compiled>(spelling, *zone, *charset);
}

const Conventions::Spelling& Conventions::spelling() const { return compiled_->spelling; }
const TimeZone& Conventions::zone() const { return compiled_->zone; }
const Charset& Conventions::charset() const { return compiled_->charset; }

}  // namespace sluice::convert
