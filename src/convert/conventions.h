#pragma once

#include <memory>
#include <string>
#include <vector>

namespace sluice::convert {

class Charset;
class TimeZone;

// How a job writes dates as text, and the zone and charset that it assumes (DataX's `common.column`).
// Cheap to copy, and thread-safe.
class Conventions {
 public:
  struct Spelling {
    std::string datetime_format = "yyyy-MM-dd HH:mm:ss";
    std::string date_format = "yyyy-MM-dd";
    std::string time_format = "HH:mm:ss";
    std::vector<std::string> extra_formats = {"yyyyMMdd"};
    std::string time_zone = "GMT+8";
    std::string encoding = "utf-8";
  };

  Conventions();
  // Throws kBadJob for a pattern, zone or charset that it does not know.
  explicit Conventions(const Spelling& spelling);

  const Spelling& spelling() const;
  const TimeZone& zone() const;    // convert/time_zone.h
  const Charset& charset() const;  // convert/charset.h

 private:
  struct Compiled;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace sluice::convert
