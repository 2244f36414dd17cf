#include "record/requests.hpp"

#include <fmt/format.h>

#include "base/hash.hpp"

namespace gruppetto {
namespace {

constexpr std::string_view request_magic = "GRUPPREQ";

// A version, a checksum, and the content behind its length.
Bytes seal(std::string_view content, std::string_view id) {
    Bytes sealed(request_magic);
    Encoder{sealed}(request_version, hash_bytes(content, hash_bytes(id)), content);
    return sealed;
}

// Takes what seal() has made off the front. None if it is cut short.
std::optional<std::string_view> take_sealed(std::string_view& bytes, std::string_view id) {
    if (!request_magic.starts_with(bytes.substr(0, request_magic.size())))
        throw DecodeError("it is no request of Gruppetto's");
    Decoder decoder(bytes.substr(std::min(bytes.size(), request_magic.size())));
    std::uint32_t version = 0;
    std::uint64_t checksum = 0;
    std::string_view content;
    try {
        decoder(version, checksum, content);
    } catch (const DecodeError&) {
        return std::nullopt;
    }
    if (version != request_version) {
        throw DecodeError(fmt::format("it has format {}, and this Gruppetto reads format {}",
                                      version, request_version));
    }
    if (checksum != hash_bytes(content, hash_bytes(id)))
        throw DecodeError("its checksum is wrong, so it is damaged or has been renamed");
    bytes.remove_prefix(bytes.size() - decoder.left());
    return content;
}

}  // namespace

Bytes seal_request(const Request& request, std::string_view id) {
    return seal(encode(request), id);
}

Request unseal_request(std::string_view file, std::string_view id) {
    const auto content = take_sealed(file, id);
    if (!content) throw DecodeError("it is cut short");
    if (!file.empty()) throw DecodeError("it has bytes after its end");
    return decode<Request>(*content);
}

Bytes seal_addition(const OwnAddition& addition) {
    return seal(encode(addition), "");
}

std::vector<OwnAddition> unseal_additions(std::string_view pieces) {
    std::vector<OwnAddition> additions;
    while (const auto content = take_sealed(pieces, ""))
        additions.push_back(decode<OwnAddition>(*content));
    return additions;
}

}  // namespace gruppetto
