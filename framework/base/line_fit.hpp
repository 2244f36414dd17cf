#pragma once

#include <algorithm>

namespace gruppetto {

// A straight line through points, by least squares.
class LineFit {
public:
    // Welford's method, which loses no precision where all x are nearly equal.
    void add(double x, double y) {
        const double from_x = x - mean_x_;
        const double from_y = y - mean_y_;
        mean_x_ += from_x / ++count_;
        mean_y_ += from_y / count_;
        xx_ += from_x * (x - mean_x_);
        xy_ += from_x * (y - mean_y_);
        yy_ += from_y * (y - mean_y_);
    }

    double mean_x() const { return mean_x_; }
    // The sum of the squared distances of x from its mean, which is the weight of the slope.
    double weight() const { return xx_; }
    // As if a slope of `prior` had been seen too, with that weight.
    double slope(double prior, double prior_weight) const {
        return (xy_ + prior * prior_weight) / (xx_ + prior_weight);
    }
    // Of y around a line with this slope.
    double variance_around(double slope) const {
        return std::max(yy_ - 2 * slope * xy_ + slope * slope * xx_, 0.0) / count_;
    }

private:
    double count_ = 0;
    double mean_x_ = 0;
    double mean_y_ = 0;
    double xx_ = 0;
    double xy_ = 0;
    double yy_ = 0;
};

}  // namespace gruppetto
