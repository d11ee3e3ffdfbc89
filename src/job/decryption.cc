#include "job/decryption.h"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/x509.h>

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/text.h"
#include "job/diagnostics.h"
#include "job/masking.h"
#include "job/settings.h"
#include "job/site.h"
#include "job/stand_ins.h"
#include "job/text_file.h"

namespace sluice::job {
namespace {

constexpr size_t kTripleDesKeyBytes = 24;

using Cipher = std::function<std::optional<std::string>(const std::string& bytes)>;

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

unsigned char* Bytes(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }
const unsigned char* Bytes(const std::string& text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

// Empty if the text is not Base64.
std::string FromBase64(const std::string& text) {
  const Owned<EVP_ENCODE_CTX> context(EVP_ENCODE_CTX_new(), EVP_ENCODE_CTX_free);
  EVP_DecodeInit(context.get());
  std::string bytes(text.size(), '\0');
  int size = 0;
  int rest = 0;
  const bool valid =
      EVP_DecodeUpdate(context.get(), Bytes(bytes), &size, Bytes(text), static_cast<int>(text.size())) >= 0 &&
      EVP_DecodeFinal(context.get(), Bytes(bytes) + size, &rest) > 0;
  bytes.resize(valid ? size + rest : 0);
  return bytes;
}

std::optional<std::string> DecryptRsa(const std::string& der, const std::string& bytes) {
  const unsigned char* start = Bytes(der);
  const Owned<EVP_PKEY> key(d2i_AutoPrivateKey(nullptr, &start, std::ssize(der)), EVP_PKEY_free);
  if (!key) return std::nullopt;
  const Owned<EVP_PKEY_CTX> context(EVP_PKEY_CTX_new(key.get(), nullptr), EVP_PKEY_CTX_free);
  if (EVP_PKEY_decrypt_init(context.get()) <= 0) return std::nullopt;
  // Otherwise a wrong key gives random bytes, and no error.
  EVP_PKEY_CTX_ctrl_str(context.get(), "rsa_pkcs1_implicit_rejection", "0");
  size_t size = EVP_PKEY_get_size(key.get());
  std::string text(size, '\0');
  if (EVP_PKEY_decrypt(context.get(), Bytes(text), &size, Bytes(bytes), bytes.size()) <= 0)
    return std::nullopt;
  text.resize(size);
  return text;
}

std::optional<std::string> DecryptTripleDes(std::string key, const std::string& bytes) {
  key.resize(kTripleDesKeyBytes, '0');
  const Owned<EVP_CIPHER_CTX> context(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free);
  std::string text(bytes.size() + EVP_MAX_BLOCK_LENGTH, '\0');
  int size = 0;
  int rest = 0;
  if (EVP_DecryptInit_ex(context.get(), EVP_des_ede3_ecb(), nullptr, Bytes(key), nullptr) <= 0 ||
      EVP_DecryptUpdate(context.get(), Bytes(text), &size, Bytes(bytes), static_cast<int>(bytes.size())) <=
          0 ||
      EVP_DecryptFinal_ex(context.get(), Bytes(text) + size, &rest) <= 0) {
    return std::nullopt;
  }
  text.resize(size + rest);
  return text;
}

// Java's format, as far as keys need it: a backslash protects the next character or continues the line.
std::map<std::string, std::string> ReadProperties(const std::filesystem::path& file) {
  const std::string text = ReplaceAll(ReadTextFile(file, "ISO-8859-1", ""), "\r\n", "\n");
  std::map<std::string, std::string> properties;
  std::string entry;
  for (std::string_view line : SplitAt(text, '\n')) {
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    if (entry.empty() && (line.starts_with('#') || line.starts_with('!'))) continue;
    bool escaped = false;
    for (const char c : line) {
      escaped = !escaped && c == '\\';
      if (!escaped) entry += c;
    }
    if (escaped) continue;
    if (const size_t end = entry.find_first_of("=:"); end != std::string::npos) {
      const std::string name(Trim(std::string_view(entry).substr(0, end)));
      properties[name] = entry.substr(std::min(entry.find_first_not_of(" \t", end + 1), entry.size()));
    }
    entry.clear();
  }
  return properties;
}

Cipher FindCipher(const Node& version, const std::filesystem::path& file) {
  const std::string_view path = "job.setting.keyVersion";
  if (!std::filesystem::exists(file)) {
    FailAt(version.place, path,
           fmt::format("cannot decrypt without {}; copy it from DataX's conf folder", file.string()));
  }
  auto properties = ReadProperties(file);
  for (const std::string age : {"current.", "last."}) {
    if (properties[age + "keyVersion"] == version.text) {
      return std::bind_front(DecryptRsa, FromBase64(properties[age + "privateKey"]));
    }
    if (properties[age + "service.username"] == version.text) {
      return std::bind_front(DecryptTripleDes, properties[age + "service.password"]);
    }
  }
  FailAt(version.place, path,
         fmt::format("{} has no keyVersion or service.username {}", file.string(), Excerpt(version.text)));
}

bool IsEncrypted(const Node& member) {
  return member.kind == Node::Kind::kString && member.key.size() > 1 && member.key[0] == '*' &&
         member.key[1] != '*';
}

void Decrypt(Node& member, const Cipher& cipher) {
  const std::optional<std::string> text = cipher(FromBase64(member.text));
  ERR_clear_error();  // A TLS connection would take them for its own.
  if (!text || !Decode(*text, "UTF-8").complete) {
    FailAt(
        member.place, member.key,
        "cannot be decrypted; check that it is Base64, and that .secret.properties has the key that it was "
        "encrypted with under this keyVersion");
  }
  HideSecret(*text);
  member.text = *text;
}

void ReplaceEncrypted(Node& node, const std::function<void(Node&)>& decrypt) {
  std::map<std::string, Node> plain;
  for (Node& member : node.children) {
    ReplaceEncrypted(member, decrypt);
    if (!IsEncrypted(member)) continue;
    Node& copy = plain[member.key.substr(1)] = member;
    decrypt(copy);
    copy.key.erase(0, 1);
  }
  std::erase_if(node.children,
                [&](const Node& member) { return IsEncrypted(member) || plain.contains(member.key); });
  for (auto& [name, member] : plain) node.children.push_back(std::move(member));
}

}  // namespace

void DecryptValues(Node& document, const std::filesystem::path& site_conf, bool allow_variables) {
  const Node* version = FindSetting(document, kKeyVersion.name);
  if (version == nullptr || Trim(version->text).empty()) return;
  const auto is_known = [&](const Node& node) { return !allow_variables || !HasVariable(node.text); };
  const Cipher cipher = is_known(*version) ? FindCipher(*version, site_conf / ".secret.properties") : nullptr;
  ReplaceEncrypted(document, [&](Node& member) {
    if (cipher && is_known(member)) Decrypt(member, cipher);
  });
}

}  // namespace sluice::job
