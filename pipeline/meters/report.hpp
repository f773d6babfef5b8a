#pragma once

#include "millwatch/v1/meters.pb.h"
#include "pipeline/meters/ledger.hpp"

/// What is known of a meter, as it goes on the wire.
namespace millwatch::meters {

/// Its readings and valid hours from `start` up to `end`, and if asked, each of those.
void describe(const Account& account, Hour start, Hour end, bool with_hours, v1::Meter& meter);

void describe(const Histogram& histogram, v1::Meter& meter);
void describe(std::span<const ParxFit> fits, int columns, google::protobuf::RepeatedPtrField<v1::Meter::Parx>& out);
void describe(const Thermal& thermal, v1::Meter& meter);
void describe(const Peers& nearest, const Ledger& ledger, v1::Meter& meter);

}  // namespace millwatch::meters
