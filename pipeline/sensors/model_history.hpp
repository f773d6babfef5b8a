#pragma once

#include <algorithm>
#include <deque>
#include <vector>

#include "pipeline/core/pipeline.hpp"

namespace millwatch::sensors {

/// The last few models before today's, for ROLLBACK. They wait in spools, as do their training sets, which several
/// of them may share.
class ModelHistory {
 public:
  struct Earlier {
    /// What replaced it: "the rezero of FT-201 by anna".
    std::string change;
    SpoolId model = 0;
    SpoolId training = 0;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(change, model, training);
    }
  };

  explicit ModelHistory(Spools& spools) : spools_(spools) {}

  /// Newest first.
  const std::deque<Earlier>& models() const { return models_; }

  void push(std::string change, const std::string& model, SpoolId training) {
    models_.push_front({std::move(change), spools_.put(model), training});
    if (models_.size() <= kMostEarlierModels) return;
    const Earlier oldest = models_.back();
    models_.pop_back();
    spools_.drop(oldest.model);
    release(oldest.training);
  }

  /// The newest has taken the place of a model that had this training set.
  void pop(SpoolId replaced_training) {
    release(replaced_training);
    spools_.drop(models_.front().model);
    models_.pop_front();
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(models_);
  }

 private:
  void release(SpoolId training) {
    if (std::ranges::count(models_, training, &Earlier::training) == 0) spools_.drop(training);
  }

  Spools& spools_;
  std::deque<Earlier> models_;
};

}  // namespace millwatch::sensors
