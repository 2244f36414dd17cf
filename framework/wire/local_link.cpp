#include <array>
#include <deque>
#include <mutex>

#include "wire/link.hpp"

namespace gruppetto {
namespace {

struct Mailboxes {
    std::mutex mutex;
    std::array<std::deque<Frame>, 2> of_rank;
};

class LocalLink : public Link {
public:
    LocalLink(std::shared_ptr<Mailboxes> mail, int rank) : mail_(std::move(mail)), rank_(rank) {}

    void send(Frame frame) override {
        const std::lock_guard lock(mail_->mutex);
        mail_->of_rank.at(static_cast<std::size_t>(frame.peer))
            .push_back({rank_, std::move(frame.bytes)});
    }

    std::optional<Frame> receive() override {
        const std::lock_guard lock(mail_->mutex);
        std::deque<Frame>& inbox = mail_->of_rank.at(static_cast<std::size_t>(rank_));
        if (inbox.empty()) return std::nullopt;
        Frame frame = std::move(inbox.front());
        inbox.pop_front();
        return frame;
    }

private:
    std::shared_ptr<Mailboxes> mail_;
    int rank_;
};

}  // namespace

std::pair<std::unique_ptr<Link>, std::unique_ptr<Link>> make_local_links() {
    const auto mail = std::make_shared<Mailboxes>();
    return {std::make_unique<LocalLink>(mail, 0), std::make_unique<LocalLink>(mail, 1)};
}

}  // namespace gruppetto
