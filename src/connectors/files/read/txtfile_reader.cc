#include <filesystem>

#include "base/text.h"
#include "connectors/files/read/file_source.h"
#include "connectors/files/read/readers.h"
#include "connectors/files/read/text_options.h"
#include "storage/local.h"

namespace sluice::files {
namespace {

const job::Option kPath{.name = "path",
                        .type = job::OptionType::kStringList,
                        .required = true,
                        .help = "Files, directories, or patterns with `*` and `?`. A `*` also matches `/`."};
const job::Option kFileFormat{
    .name = "fileFormat", .choices = {"text", "csv"}, .help = "Both are read alike, as in DataX."};

std::unique_ptr<Source> Make(const job::Options& options, const Context& context) {
  std::vector<std::string> paths;
  for (const std::string& path : options.Strings(kPath)) {
    // An empty variable must not turn into the working directory.
    if (Trim(path).empty()) options.Fail(kPath, "has an empty entry");
    paths.push_back(std::filesystem::absolute(path).lexically_normal());
  }
  return MakeFileSource(
      {.open_storage = storage::OpenLocal,
       .list_files = [paths](storage::Storage& storage) { return ListSourceFiles(storage, paths); },
       .formats = {{.layout = ReadTextLayout(options, formats::Dialect())}}},
      context);
}

}  // namespace

Plugin<Source> TxtFileReader() {
  job::OptionList options = {&kPath, &kFileFormat};
  options.append_range(TextLayoutOptions());
  return {.name = "txtfilereader",
          .help = "Reads delimited text and CSV files on the local disk.",
          .options = std::move(options),
          .make = Make};
}

}  // namespace sluice::files
