#include "learning/fits.hpp"

#include <Eigen/Cholesky>
#include <numeric>

namespace gruppetto::learning {
namespace {

constexpr int most_fitting_steps = 20;

// The x for which (A'A + ridge) x = A'b + pull.
Eigen::VectorXd solve_damped(const Eigen::MatrixXd& a, const Eigen::VectorXd& b,
                             const Eigen::VectorXd& ridge, const Eigen::VectorXd& pull) {
    Eigen::MatrixXd curvature = a.transpose().lazyProduct(a);
    curvature.diagonal() += ridge;
    const Eigen::VectorXd slope = a.transpose().lazyProduct(b) + pull;
    return curvature.ldlt().solve(slope);
}

}  // namespace

double Linear::margin(const Values& inputs) const {
    return std::inner_product(weights.begin(), weights.end(), inputs.begin(), bias);
}

// Newton's method, as reweighted least squares.
Linear fit_logistic(const std::vector<Example>& examples) {
    Linear model{Values(examples.front().inputs.size())};
    const Eigen::Index width = std::ssize(model.weights);
    Eigen::MatrixXd rows(std::ssize(examples), width + 1);
    Eigen::VectorXd errors(rows.rows());
    Eigen::VectorXd ridge = Eigen::VectorXd::Ones(width + 1);
    ridge[width] = 1e-6;
    Eigen::Map<Eigen::VectorXd> weights(model.weights.data(), width);
    for (int step = 0; step < most_fitting_steps; ++step) {
        Eigen::Index row = 0;
        for (const Example& example : examples) {
            const double chance = sigmoid(model.margin(example.inputs));
            const double spread = std::sqrt(std::max(chance * (1 - chance), 1e-9));
            Eigen::Index column = 0;
            for (const double input : example.inputs) rows(row, column++) = spread * input;
            rows(row, width) = spread;
            errors[row++] = ((example.positive ? 1 : 0) - chance) / spread;
        }
        Eigen::VectorXd pull = Eigen::VectorXd::Zero(width + 1);
        pull.head(width) -= weights;
        const Eigen::VectorXd change = solve_damped(rows, errors, ridge, pull);
        weights += change.head(width);
        model.bias += change[width];
        if (change.squaredNorm() < 1e-6) break;
    }
    return model;
}

Values fit_least_squares(Values parameters, const Residuals& residuals_at) {
    const auto cost_of = [](const Values& all) {
        return std::inner_product(all.begin(), all.end(), all.begin(), 0.0);
    };
    const Eigen::Index width = std::ssize(parameters);
    Values residuals, slopes, tried_residuals, tried_slopes;
    residuals_at(parameters, residuals, slopes);
    double cost = cost_of(residuals);
    double damping = 1e-3;
    for (int step = 0; step < most_fitting_steps && std::isfinite(cost); ++step) {
        const Eigen::MatrixXd jacobian =
            Eigen::Map<Eigen::MatrixXd>(slopes.data(), std::ssize(residuals), width);
        Eigen::VectorXd ridge(width);
        for (Eigen::Index at = 0; at < width; ++at)
            ridge[at] = damping * jacobian.col(at).squaredNorm() + 1e-12;
        Values tried = parameters;
        Eigen::Map<Eigen::VectorXd>(tried.data(), width) -=
            solve_damped(jacobian, Eigen::Map<Eigen::VectorXd>(residuals.data(), jacobian.rows()),
                         ridge, Eigen::VectorXd::Zero(width));
        residuals_at(tried, tried_residuals, tried_slopes);
        const double tried_cost = cost_of(tried_residuals);
        const bool better = tried_cost < cost;
        damping *= better ? 0.1 : 10;
        if (!better) continue;
        const bool converged = tried_cost > (1 - 1e-4) * cost;
        cost = tried_cost;
        parameters = tried;
        residuals.swap(tried_residuals);
        slopes.swap(tried_slopes);
        if (converged) break;
    }
    return parameters;
}

}  // namespace gruppetto::learning
