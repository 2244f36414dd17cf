// What an agent sends to the master. In a campaign it keeps its answers until they are in the
// journal, so that it can give them to the next master too.
#pragma once

#include "core/ledger.hpp"
#include "wire/protocol.hpp"
#include "wire/wire.hpp"

namespace gruppetto {

class Outbox {
public:
    static constexpr int master = 0;

    explicit Outbox(Wire& wire) : wire_(wire) {}

    void keep_answers() { keeps_answers_ = true; }
    void note(const Batch& batch);
    void post(const AgentMessage& message, Lane lane);
    void confirm(const Confirmed& confirmed);

    // For a new master. Until go_on(), only urgent messages are sent.
    std::vector<KeptAttempt> offer();
    void go_on();

    // Then tasks that print have to wait.
    bool is_full();

private:
    Wire& wire_;
    bool keeps_answers_ = false;
    bool awaits_go_on_ = false;
    Ledger<std::shared_ptr<const Bytes>, AttemptFolder> ledger_;
    std::size_t kept_bytes_ = 0;
};

}  // namespace gruppetto
