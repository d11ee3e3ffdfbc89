#pragma once

#include "connectors/files/write/file_sink.h"
#include "formats/file_encoder.h"
#include "job/option.h"

// The keys that mean the same to every file writer.
namespace sluice::files {

extern const job::Option kWriteMode;
WriteMode ReadWriteMode(const job::Options& options);

// These are read by ReadDestination.
job::OptionList DestinationOptions();
// A relative `path` is refused unless `from_working_directory`.
Destination ReadDestination(const job::Options& options, bool from_working_directory);

// These are read by ReadTextSettings, which leaves the NULL marker and the codec to the plugin.
job::OptionList TextOptions();
formats::TextSettings ReadTextSettings(const job::Options& options, formats::TextSettings::Style style);

extern const job::Option kOutputDelimiter;
extern const job::Option kOnDelimiter;
extern const job::Option kParquetCodec;
extern const job::Option kParquetUtc;

}  // namespace sluice::files
