// A model file is the line "gruppetto model VERSION", a checksum, and the encoded Model.
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/bytes.hpp"
#include "base/errors.hpp"
#include "base/file.hpp"
#include "base/hash.hpp"
#include "base/replace_file.hpp"
#include "base/text.hpp"
#include "learning/model.hpp"
#include "learning/pareto.hpp"

namespace gruppetto::learning {
namespace {

constexpr std::string_view model_heading = "gruppetto model ";
constexpr std::size_t largest_model = 1U << 27U;

// Whether a model can be used without reading out of bounds or looping, whoever wrote it.
struct Soundness {
    std::string_view policy;
    std::size_t inputs;

    bool fits(const Linear& linear) const { return linear.weights.size() == inputs; }
    bool fits(const Bayes::Class& of) const {
        return of.means.size() == inputs && of.variances.size() == inputs;
    }
    bool fits(const std::vector<Trees::Node>& tree) const {
        for (std::size_t at = 0; at < tree.size(); ++at) {
            const Trees::Node& node = tree[at];
            if (node.right != 0 &&
                (node.right <= at || node.right >= tree.size() || node.input >= inputs))
                return false;
        }
        return !tree.empty();
    }

    bool operator()(const Linear& linear) const { return policy == "classifier" && fits(linear); }
    bool operator()(const Bayes& bayes) const {
        return policy == "classifier" && fits(bayes.negative) && fits(bayes.positive);
    }
    bool operator()(const Trees& all) const {
        return policy == "classifier" && std::all_of(all.trees.begin(), all.trees.end(),
                                                     [&](const auto& tree) { return fits(tree); });
    }
    bool operator()(const Network& network) const {
        const bool shaped =
            policy == "hml"
                ? network.inputs == forecaster_inputs(inputs) && network.outputs == 2
                : policy == "classifier" && network.inputs == inputs && network.outputs == 1;
        return shaped && network.width > 0 && network.weights.size() == network.weight_count();
    }
    bool operator()(const HostModels& hosts) const {
        return policy == "wrangler" && fits(hosts.pooled) &&
               std::all_of(hosts.own.begin(), hosts.own.end(),
                           [&](const auto& own) { return fits(own.model); });
    }
    bool operator()(const Formula& formula) const {
        return policy == "priority" &&
               *std::max_element(formula.transforms.begin(), formula.transforms.end()) <=
                   Transform::inverse &&
               std::max(formula.operations[0], formula.operations[1]) <= Operation::divide;
    }
};

std::string_view after_heading(std::string_view bytes, const std::string& name) {
    const std::string_view line = bytes.substr(0, bytes.find('\n'));
    const auto version = line.starts_with(model_heading)
                             ? parse_count(trim(line.substr(model_heading.size())))
                             : std::nullopt;
    if (!version) throw UsageError(fmt::format("{} is no model from `gruppetto train`", name));
    if (*version != model_version) {
        throw UsageError(fmt::format("model {} has format version {}, and this Gruppetto reads {}",
                                     name, *version, model_version));
    }
    return bytes.substr(std::min(line.size() + 1, bytes.size()));
}

}  // namespace

std::string encode_model(const Model& model) {
    const Bytes content = encode(model);
    return fmt::format("{}{}\n", model_heading, model_version) + encode(hash_bytes(content)) +
           content;
}

Model decode_model(std::string_view bytes, const std::string& name) {
    const std::string_view rest = after_heading(bytes, name);
    Model model;
    try {
        const std::string_view checksum = rest.substr(0, sizeof(std::uint64_t));
        const std::string_view content = rest.substr(checksum.size());
        if (checksum != encode(hash_bytes(content))) throw DecodeError("its checksum is wrong");
        model = decode<Model>(content);
        if (!std::visit(Soundness{model.policy, model.inputs.size()}, model.learned))
            throw DecodeError("its parts do not fit together");
    } catch (const DecodeError& error) {
        throw UsageError(fmt::format("model {} is damaged: {}", name, error.what()));
    }
    for (Input& input : model.inputs) {
        const auto index = feature_named(input.name);
        if (!index) {
            throw UsageError(
                fmt::format("model {} needs the feature '{}', which this Gruppetto lacks", name,
                            printable(input.name)));
        }
        input.index = *index;
    }
    return model;
}

Model load_model(const std::filesystem::path& path, std::string_view policy) {
    const std::string name = printable(path.string(), 4096);
    std::string bytes;
    try {
        const Fd file = open_file(path, O_RDONLY | O_NONBLOCK);
        bytes =
            read_at(file.get(), 0, std::min<std::uint64_t>(file_size(file.get()), largest_model));
    } catch (const std::system_error& error) {
        throw UsageError(fmt::format("cannot read model {}: {}", name, error.code().message()));
    }
    Model model = decode_model(bytes, name);
    if (model.policy != policy) {
        throw UsageError(
            fmt::format("model {} was trained for {}, not for {}", name, model.policy, policy));
    }
    return model;
}

// The file is replaced in one step, because runs may be reading the old model.
void save_model(const Model& model, const std::filesystem::path& path) {
    try {
        replace_file(path, fmt::format("{}.{}", path.string(), getpid()), {encode_model(model)});
    } catch (const std::system_error& error) {
        throw UsageError(fmt::format("cannot write model {}: {}", printable(path.string(), 4096),
                                     error.code().message()));
    }
}

}  // namespace gruppetto::learning
