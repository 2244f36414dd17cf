// Shows a record to a predictor in order of time, as a live policy would have seen it.
#pragma once

#include "learning/predictor.hpp"
#include "learning/training/recorded_job.hpp"

namespace gruppetto::learning {

// The predictor knows each attempt by its index in the job.
using ScoreSink = std::function<void(std::size_t attempt, Seconds age, double score)>;
void replay(const RecordedJob& job, Predictor& predictor, const ScoreSink& scored);

}  // namespace gruppetto::learning
