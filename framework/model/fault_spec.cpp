#include "model/fault_spec.hpp"

#include <cmath>

#include "base/text.hpp"

namespace gruppetto {
namespace {

constexpr std::uint64_t highest_worker = 1'000'000;

std::optional<double> parse_percentage(std::string_view text) {
    if (!text.ends_with('%')) return std::nullopt;
    const auto value = parse_number(text.substr(0, text.size() - 1));
    if (!value || *value < 0 || *value > 1e4) return std::nullopt;
    return *value / 100;
}

bool read_time(std::string_view text, FaultTime& time) {
    const auto share = parse_percentage(text);
    time = {share ? *share : parse_duration(text).value_or(unknown), share.has_value()};
    return !std::isnan(time.value);
}

bool read_victims(std::string_view text, FaultSpec& fault) {
    fault.share = parse_percentage(text).value_or(0);
    constexpr std::string_view host_prefix = "node";
    const bool is_host = text.starts_with(host_prefix);
    const std::uint64_t number =
        parse_count(text.substr(is_host ? host_prefix.size() : 0)).value_or(0);
    if (number <= highest_worker)
        (is_host ? fault.host : fault.worker) = static_cast<std::uint32_t>(number);
    return fault.worker > 0 || fault.host > 0 || (fault.share > 0 && fault.share <= 1);
}

// Reads "T" or "T..UNTIL".
bool read_times(std::string_view text, FaultSpec& fault) {
    const std::size_t dots = text.find("..");
    if (!read_time(text.substr(0, dots), fault.from)) return false;
    if (dots == std::string_view::npos) return true;
    return fault.kind != FaultSpec::Kind::kill && read_time(text.substr(dots + 2), fault.until) &&
           fault.until.is_share == fault.from.is_share && fault.until.value > fault.from.value;
}

bool read_fault(std::string_view text, FaultSpec& fault) {
    const std::size_t at = text.find('@');
    const auto parts = split(text.substr(0, at), ':');
    if (parts.size() < 2 || !read_victims(parts[1], fault)) return false;
    if (parts.size() > 2) fault.factor = parse_number(parts[2]).value_or(0);
    if (fault.factor < 1) return false;
    if (parts[0] == "bursts" && parts.size() == 5 && at == std::string_view::npos) {
        fault.kind = FaultSpec::Kind::bursts;
        return read_time(parts[3], fault.mean_burst) && read_time(parts[4], fault.mean_calm) &&
               fault.mean_burst.value > 0 && fault.mean_calm.value > 0;
    }
    if (parts[0] == "slow" && parts.size() == 3) {
        fault.kind = FaultSpec::Kind::slow;
    } else if ((parts[0] == "slowcpu" || parts[0] == "slowio") && parts.size() == 3) {
        fault.kind = parts[0] == "slowcpu" ? FaultSpec::Kind::slow_cpu : FaultSpec::Kind::slow_io;
    } else if ((parts[0] == "freeze" || parts[0] == "kill") && parts.size() == 2) {
        fault.kind = parts[0] == "kill" ? FaultSpec::Kind::kill : FaultSpec::Kind::freeze;
    } else {
        return false;
    }
    return at == std::string_view::npos || read_times(text.substr(at + 1), fault);
}

}  // namespace

std::optional<FaultSpec> parse_fault_spec(std::string_view text) {
    FaultSpec fault;
    return read_fault(text, fault) ? std::optional(fault) : std::nullopt;
}

std::optional<Injection> as_injection(const FaultSpec& fault) {
    using Kind = FaultSpec::Kind;
    if (fault.kind == Kind::bursts || fault.kind == Kind::slow_io || fault.worker == 0 ||
        fault.from.is_share || fault.until.value != never) {
        return std::nullopt;
    }
    Injection injection{.fault = Injection::Fault::slow,
                        .worker = WorkerId{fault.worker},
                        .factor = fault.factor,
                        .at = fault.from.value};
    if (fault.kind == Kind::slow_cpu) injection.fault = Injection::Fault::slow_cpu;
    if (fault.kind == Kind::freeze) injection.fault = Injection::Fault::freeze;
    if (fault.kind == Kind::kill) injection.fault = Injection::Fault::kill;
    return injection;
}

}  // namespace gruppetto
