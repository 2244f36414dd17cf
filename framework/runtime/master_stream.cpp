// for_each under a real master, on the user's thread. Tasks are released only as results are
// consumed, so a slow consumer slows its own stream, and holds up nothing else.
#include "base/clock.hpp"
#include "kernels/kernel_table.hpp"
#include "runtime/master.hpp"
#include "runtime/stream_reader.hpp"
#include "runtime/stream_window.hpp"

namespace gruppetto {

class Master::Streamer {
public:
    Streamer(Master& master, const detail::StreamedJob& stream)
        : master_(master),
          reader_(stream),
          format_(kernel_entry(StepId{stream.job.kernel}).result),
          window_(steady_now(), format_.fixed_size > 0 ? format_.fixed_size : unknown) {
        const auto lock = master_.lock();
        ++master_.streams_;
    }
    Streamer(const Streamer&) = delete;
    Streamer& operator=(const Streamer&) = delete;

    // If the range or the consumer has thrown, nobody wants the open tasks.
    ~Streamer() {
        const auto lock = master_.lock();
        --master_.streams_;
        master_.run_.note_unread(this, 0);
        master_.drive([this] {
            for (const Part& part : open_) {
                if (!part.ticket->job) continue;
                master_.run_.give_up(*part.job);
                master_.end_job(*part.job);
            }
        });
        master_.wake_master();
    }

    void run() {
        while (!reader_.has_ended() || !open_.empty()) {
            if (room_ > 0 && !has_withheld()) read();
            master_.await([this] { return exchange(); });
            for (Arrival& arrival : std::exchange(arrivals_, {})) consume(arrival);
        }
        reader_.finish();
    }

private:
    struct Part {
        std::shared_ptr<NumberedJob> job;
        std::shared_ptr<detail::Ticket> ticket;
        std::uint64_t position = 0;  // in the stream
        std::uint64_t withheld = 0;
        std::uint64_t taken = 0;  // of its answers
    };
    struct Arrival {
        std::shared_ptr<NumberedJob> job;
        std::shared_ptr<Receipt> receipt;
        std::map<std::uint64_t, std::string> fresh;
        std::vector<StoredResults> stored;
    };

    bool has_withheld() const { return !open_.empty() && open_.back().withheld > 0; }

    void read() {
        const std::uint64_t position = reader_.position();
        const std::shared_ptr<NumberedJob> job = reader_.next(room_);
        if (!job) return;
        window_.note_inputs(job->count(), job->inputs(0, job->count()).size());
        std::unique_lock lock(master_.mutex_, std::defer_lock);
        auto ticket = master_.start(job, lock);
        job->awaited = true;
        open_.push_back({job, std::move(ticket), position, job->withheld()});
    }

    // Under the lock. Takes the results that are there, and releases tasks for those that have been
    // consumed. Returns whether this thread has something to do.
    bool exchange() {
        Run& run = master_.run_;
        run.note_unread(this, reader_.unread());
        if (arrivals_.empty()) release();
        std::erase_if(open_, [this](Part& part) { return take_answers(part); });
        if (arrivals_.empty()) release();
        const bool can_read = room_ > 0 && !has_withheld() && !reader_.has_ended();
        return !arrivals_.empty() || can_read || open_.empty();
    }

    void release() {
        std::uint64_t on_their_way = 0;
        for (const Part& part : open_) {
            const std::uint64_t started = part.job->count() - part.withheld;
            on_their_way += started - std::min(started, part.taken);
        }
        room_ = window_.room(on_their_way, master_.run_.state().workers.not_lost());
        if (room_ == 0 || !has_withheld()) return;
        Part& last = open_.back();
        master_.drive([&] {
            if (last.ticket->job) room_ -= master_.run_.release(*last.job, room_);
            last.withheld = last.job->withheld();
            master_.wake_master();
        });
    }

    // Returns whether the job has ended.
    bool take_answers(Part& part) {
        NumberedJob& job = *part.job;
        const bool has_ended = !part.ticket->job;
        detail::Answers& answers = has_ended ? part.ticket->answers : job.answers;
        if (!answers.results.empty() || !job.stored_results.empty()) {
            arrivals_.push_back({part.job, job.receipt, std::exchange(answers.results, {}),
                                 std::exchange(job.stored_results, {})});
        }
        if (has_ended) {
            reader_.note_errors(answers, part.position);
        } else {
            part.taken = job.reused + job.succeeded + job.failed() + job.cancelled;
        }
        return has_ended;
    }

    void consume(Arrival& arrival) {
        if (arrival.receipt) master_.await_published(arrival.receipt.get());
        for (const auto& [position, results] : arrival.stored) {
            consume(*arrival.job, position, results);
            master_.run_.recorder().past().release_pages();
        }
        for (auto& [position, results] : arrival.fresh) {
            consume(*arrival.job, position, results);
            std::string().swap(results);
        }
    }

    void consume(const NumberedJob& job, std::uint64_t position, std::string_view results) {
        std::uint64_t count = format_.fixed_size > 0 ? results.size() / format_.fixed_size : 0;
        for (std::string_view rest = results; format_.fixed_size == 0 && !rest.empty(); ++count)
            format_.take(rest);
        reader_.consume(job, position, results);
        window_.note_results(steady_now(), count, results.size());
    }

    Master& master_;
    StreamReader reader_;
    detail::ItemFormat format_;
    StreamWindow window_;
    std::vector<Part> open_;  // only the last can have tasks that are withheld
    std::vector<Arrival> arrivals_;
    std::uint64_t room_ = 1;
};

void Master::for_each(const detail::StreamedJob& stream) {
    Streamer(*this, stream).run();
}

}  // namespace gruppetto
