#pragma once

#include <memory>
#include <string_view>
#include <vector>

namespace re2 {
class RE2;
}

namespace sluice::files {

// A relative path with Hadoop's wildcards: *, ?, [a-z], [^a-z], {a,b}, and \ before a plain character.
class HadoopGlob {
 public:
  // Throws kBadJob for a bracket or brace that is not closed, or more than 4,096 alternatives.
  explicit HadoopGlob(std::string_view pattern);

  // True also of all that lies below a match.
  bool Matches(std::string_view path) const { return Compare(path, /*may_be_shorter=*/false); }
  bool MayMatchBelow(std::string_view directory) const { return Compare(directory, /*may_be_shorter=*/true); }

 private:
  bool Compare(std::string_view path, bool may_be_shorter) const;

  // For each choice in the braces, an expression for each name.
  std::vector<std::vector<std::shared_ptr<const re2::RE2>>> alternatives_;
};

}  // namespace sluice::files
