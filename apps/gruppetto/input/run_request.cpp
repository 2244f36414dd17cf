#include "run_request.hpp"

#include "base/page_releaser.hpp"

namespace gruppetto {
namespace {

// The block of commands follows these, and reaches to the end.
void fields_before_block(auto&& visit, RunRequest& request) {
    TaskList& tasks = request.tasks;
    visit(request.arguments, request.seen, tasks.origins.source, tasks.origins.lines, tasks.sizes,
          tasks.attributes.block, tasks.attributes.count, tasks.commands.count);
}

}  // namespace

Bytes pack_request(RunRequest request) {
    Bytes packed;
    fields_before_block(Encoder(packed), request);
    const std::string& block = request.tasks.commands.block;
    packed.reserve(packed.size() + block.size());
    PageReleaser pages(block);
    for (std::size_t offset = 0; offset < block.size(); offset += PageReleaser::step) {
        pages.release_before(offset);
        packed.append(block, offset, PageReleaser::step);
    }
    return packed;
}

RunRequest unpack_request(Bytes packed) {
    RunRequest request;
    Decoder decoder(packed);
    fields_before_block(decoder, request);
    packed.erase(0, packed.size() - decoder.left());
    if (request.tasks.attributes.count > 0) packed.shrink_to_fit();
    request.tasks.commands.block = std::move(packed);
    return request;
}

}  // namespace gruppetto
