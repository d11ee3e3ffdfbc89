#pragma once

#include "formats/text/text_layout.h"
#include "job/option.h"

// The options that every reader of delimited text shares.
namespace sluice::files {

job::OptionList TextLayoutOptions();

// `dialect` is how the reader cuts text before the options have their say. Without a quote character
// it is not CSV, and `csvReaderConfig` is ignored.
formats::TextLayout ReadTextLayout(const job::Options& options, formats::Dialect dialect);

// Only the columns, the encoding and the NULL marker, for files that have their own records and codecs.
formats::TextLayout ReadFieldLayout(const job::Options& options, bool is_delimited);

}  // namespace sluice::files
