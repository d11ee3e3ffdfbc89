#include "connectors/files/publish/directory.h"

#include <arrow/buffer.h>
#include <arrow/filesystem/filesystem.h>

#include <algorithm>

#include "base/arrow_status.h"

namespace sluice::files {

std::string Directory::PathOf(std::string_view name) const {
  if (name.starts_with('/')) return std::string(name);
  return fmt::format("{}/{}", path_ == "/" ? "" : path_, name);
}

Directory Directory::Parent() const {
  return {*storage_, path_.substr(0, std::max<size_t>(path_.rfind('/'), 1))};
}

bool Directory::Exists() const {
  return Unwrap(storage_->files().GetFileInfo(path_)).type() != arrow::fs::FileType::NotFound;
}

std::vector<Entry> Directory::List() const {
  arrow::fs::FileSelector selector;
  selector.base_dir = path_;
  std::vector<Entry> entries;
  for (const auto& info : Unwrap(storage_->files().GetFileInfo(selector))) {
    entries.push_back({.name = info.base_name(),
                       .is_directory = info.IsDirectory(),
                       .size = info.size(),
                       .modified = info.mtime()});
  }
  std::ranges::sort(entries, {}, &Entry::name);
  return entries;
}

std::string Directory::Read(std::string_view name) const {
  const auto file = Unwrap(storage_->files().OpenInputFile(PathOf(name)));
  return Unwrap(file->Read(Unwrap(file->GetSize())))->ToString();
}

void Directory::Create() const { Check(storage_->files().CreateDir(path_, /*recursive=*/true)); }

void Directory::Write(std::string_view name, std::string_view content) const {
  const auto out = Unwrap(storage_->files().OpenOutputStream(PathOf(name)));
  Check(out->Write(content));
  Check(out->Close());
}

void Directory::Move(std::string_view name, const Directory& to, std::string_view new_name) const {
  Check(storage_->files().Move(PathOf(name), to.PathOf(new_name)));
}

void Directory::RemoveFile(std::string_view name) const { Check(storage_->files().DeleteFile(PathOf(name))); }

void Directory::RemoveTree() const { Check(storage_->files().DeleteDir(path_)); }

}  // namespace sluice::files
