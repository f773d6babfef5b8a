#pragma once

#include "daemon/cluster/parts.hpp"
#include "daemon/cluster/vault.hpp"
#include "daemon/store/mirror.hpp"

namespace millwatch::cluster {

/// One stream's store in JetStream: the files of its last checkpoint in chunks, their manifest, and an entry for each
/// commit since. An entry has the inputs together with their events, so that neither is ever there without the other.
class Replica final : public store::Mirror {
 public:
  /// The vault must outlive it.
  Replica(Vault& vault, const std::string& stream) : vault_(vault), shelf_(vault.shelf_of(stream)) {}
  ~Replica() override { vault_.release(shelf_); }

  std::optional<std::uint64_t> fetch(const std::filesystem::path& folder) override;
  void catch_up(store::StreamStore& store) override;
  void note(const v1::stored::Input& input, std::span<const std::byte> frame) override;
  void forget() override;
  void copy(const store::StreamStore::Commit& commit, std::uint64_t position, const std::filesystem::path& folder,
            const store::StallListener& listener) override;
  bool wants_checkpoint(std::uint64_t journal_bytes) const override;

 private:
  /// A file as it was last copied.
  struct Copied {
    std::filesystem::file_time_type changed;
    std::uintmax_t size;
    wire::Manifest::File file;
  };

  NatsMessage await(const std::string& filter, std::uint64_t from);
  std::optional<wire::Manifest> read_log();
  void read_chunks(const wire::Manifest& manifest, const std::filesystem::path& folder);
  /// Both throw Missing if JetStream has lost an earlier message.
  std::uint64_t append(const std::string& subject, std::string_view bytes, const store::StallListener& listener);
  void expect_kept();
  void write_anew(const std::filesystem::path& folder, const store::StallListener& listener);
  /// Returns once it is known to count.
  void write(wire::Entry& entry, const store::StallListener& listener);
  void write_checkpoint(const std::filesystem::path& folder, const store::StallListener& listener);
  wire::Manifest::File write_chunks(const std::filesystem::path& file, const store::StallListener& listener);
  void tidy(const wire::Manifest& manifest, const std::vector<std::uint64_t>& replaced);

  Vault& vault_;
  const Shelf shelf_;
  Vault::Claim claim_;
  std::uint64_t position_ = 0;
  std::uint64_t written_ = 0;
  /// The last message that JetStream has acknowledged, and until when it cannot have been lost.
  std::uint64_t last_sequence_ = 0;
  std::uint64_t last_sum_ = 0;
  Duration sure_until_{};
  std::uint64_t since_checkpoint_ = 0;
  std::vector<wire::Commit> fetched_;
  wire::Commit next_;
  /// The sequence numbers of the chunks that JetStream has, by key.
  std::map<std::string, std::uint64_t> chunks_;
  /// Of the log that the next manifest replaces.
  std::vector<std::uint64_t> log_;
  /// Of the messages that are no longer needed.
  std::vector<std::uint64_t> garbage_;
  std::map<std::string, Copied> spools_;
};

}  // namespace millwatch::cluster
