#pragma once

#include "formats/text/text_layout.h"
#include "job/option.h"

// The options that every reader of delimited text shares.
namespace sluice::files {

job::OptionList TextLayoutOptions();

// `dialect` is how the reader cuts text before the options have their say.
formats::TextLayout ReadTextLayout(const job::Options& options, formats::Dialect dialect);

}  // namespace sluice::files
