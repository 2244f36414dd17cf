// The journal's bytes: what stays as it is, and what an older or a newer writer may do otherwise.
#include <gtest/gtest.h>

#include <cmath>

#include "base/file.hpp"
#include "record_fixture.hpp"

namespace gruppetto {
namespace {

using namespace std::string_literals;

Bytes bytes_of(const auto&... values) {
    Bytes bytes;
    Encoder{bytes}(values...);
    return bytes;
}

// A text or a part of version 2, of under 128 bytes.
Bytes behind_length(const Bytes& content) {
    return static_cast<char>(content.size()) + content;
}

class Format : public Record {
protected:
    void add_raw(const Bytes& content) { append_raw_record(journal, journal.size(), content); }

    template <class Wanted>
    std::vector<Wanted> all() const {
        std::vector<Wanted> entries;
        history().replay_only<Wanted>([&](const Wanted& entry) { entries.push_back(entry); });
        return entries;
    }

    std::string complaints() const { return join(history().complaints(), "; "); }

    // At 2 s, task 7 is left on worker 3 and does not go to worker 4.
    const Bytes refusal_up_to_evidence =
        "\x86"s + bytes_of(2.0, '\6', 3U) + behind_length("why") + bytes_of(std::uint64_t{7}, 4U);
    const Bytes evidence = bytes_of(1.0, 2.0, 3.0, 4.0, 5.0);
    const Bytes confidence = bytes_of(0.5, std::uint64_t{9});  // which version 1 lacks
};

TEST_F(Format, AnEntryIsStoredAsDocumented) {
    add(Decision{2,
                 Action::refuse,
                 WorkerId{3},
                 "why",
                 7,
                 WorkerId{4},
                 {1, 2, 3, 4, 5, 0.5, 9},
                 6,
                 Refusal::no_time,
                 Action::rerun});
    EXPECT_EQ(journal.substr(32), refusal_up_to_evidence + behind_length(evidence + confidence) +
                                      bytes_of(6.0, '\7', '\4'));
}

TEST_F(Format, UnknownFieldsAtTheEndOfAnEntryOrOfAPartAreSkipped) {
    add_raw(refusal_up_to_evidence + behind_length(evidence + confidence + "new") +
            bytes_of(6.0, '\7', '\4') + "newer");
    add_raw("\x83\x02"s + behind_length(bytes_of(std::uint64_t{1}, std::uint64_t{2}) + "new") +
            behind_length(bytes_of(std::uint64_t{5}, std::uint64_t{6})));
    const Decision decision = all<Decision>().at(0);
    EXPECT_EQ(decision.evidence.value, 5);
    EXPECT_EQ(decision.expected_seconds, 6);
    EXPECT_EQ(decision.refusal, Refusal::no_time);
    EXPECT_EQ(decision.proposed, Action::rerun);
    EXPECT_EQ(all<TasksRequeued>().at(0).ranges, (std::vector<TaskRange>{{1, 2}, {5, 6}}));
    EXPECT_EQ(complaints(), "");
}

TEST_F(Format, FieldsThatAWriterLackedHaveTheirDefaults) {
    add_raw(refusal_up_to_evidence + behind_length(evidence.substr(0, 16)) + bytes_of(6.0));
    const Decision decision = all<Decision>().at(0);
    EXPECT_EQ(decision.evidence.median, 2);
    EXPECT_TRUE(std::isnan(decision.evidence.q3));
    EXPECT_EQ(decision.expected_seconds, 6);
    EXPECT_EQ(decision.refusal, Refusal::not_idempotent);
    EXPECT_FALSE(decision.proposed);
    EXPECT_EQ(complaints(), "");
}

TEST_F(Format, AnEntryThatCannotBeUnderstoodIsKeptAndIsNoDamage) {
    const std::vector<Bytes> contents{
        "\xFE an unknown type",
        "\x86"s + bytes_of(2.0, '\x70'),                // an unknown action
        "\x87half",                                     // of a number
        refusal_up_to_evidence + "\x7F" + evidence,     // a part that runs over the end
        "\x83\xFF\xFF\xFF\xFF\x0F",                     // billions of ranges, and none follows
        "\x89"s + bytes_of(std::uint64_t{1}) + "\x7F",  // the same for sizes
        "\x83\xFF\xFF\xFF\xFF\xFF\xFF",                 // a length without end
        "\x07",                                         // version 1 has no defaults
        ""};
    for (const Bytes& content : contents) add_raw(content);
    add(ClockMark{9});
    EXPECT_EQ(history().last_time(), 9);
    EXPECT_EQ(history().sound_end(), journal.size());
    EXPECT_EQ(complaints(), "the journal has 9 entries from a newer Gruppetto, kept but not used");
}

TEST_F(Format, LongTextsAndPartsKeepTheirLength) {
    const std::vector<std::size_t> sizes{0, 118, 119, 127, 128, 16'383, 16'384, 3'000'000};
    SessionStarted started;
    for (const std::size_t size : sizes) started.program.push_back({Bytes(size, 'x'), size});
    add(started);
    std::vector<std::size_t> read_back;
    const History run = history();
    for (const ProgramFile& file : run.sessions().at(0).program) {
        EXPECT_EQ(file.hash, file.name.size());
        read_back.push_back(file.name.size());
    }
    EXPECT_EQ(read_back, sizes);
}

TEST_F(Format, ARefusalOfVersion1WasForWantOfIdempotent) {
    journal = journal_header(1);
    add_raw("\x06"s + bytes_of(2.0, '\6', 3U, "why"s, std::uint64_t{7}, 4U) + evidence +
            bytes_of(6.0));
    const Decision decision = all<Decision>().at(0);
    EXPECT_EQ(decision.target, WorkerId{4});
    EXPECT_EQ(decision.expected_seconds, 6);
    EXPECT_EQ(decision.refusal, Refusal::not_idempotent);
}

// Fails if a field's order, width or code changes. A new field makes the entries longer. Then keep
// this sample for the next test, and add a newer one that begins with its entries.
TEST_F(Format, TheLatestSampleOfVersion2IsWrittenAgainByteForByte) {
    const Bytes sample = try_read_file(FORMATS "/v2-values-journal").value();
    scan_journal(sample, [&](const Entry& entry, RecordPlace) { add(entry); });
    EXPECT_TRUE(journal == sample);
    EXPECT_EQ(all<ProbeSample>().at(0).probe.instructions, 5e9);
    EXPECT_EQ(all<Decision>().end()[-3].evidence.tasks, 12U);
    EXPECT_EQ(history().sessions().back().campaign, "c0ffee");
    EXPECT_EQ(all<WorkerEnrolled>().end()[-2].joined_at, 901);
    EXPECT_EQ(all<WorkerProcess>().back().earlier_worker, WorkerId{5});
    EXPECT_EQ(all<LongAttempt>().at(0).tasks, (TaskRange{2, 1}));
    EXPECT_EQ(all<LeaseBound>().back().young_seconds, 11);
    EXPECT_EQ(all<SessionStarted>().back().options, "-n 4");
    EXPECT_EQ(all<TaskDeclared>().at(1).parents, (std::vector<TaskRange>{{20, 1}}));
    EXPECT_EQ(all<TasksListed>().at(0).first_unlisted, 22U);
    const AttemptEnded last = all<AttemptEnded>().end()[-3];
    EXPECT_EQ(last.attempt.outcome, Outcome::out_of_memory);
    EXPECT_EQ(last.attempt.memory_limit, 2000U);
    EXPECT_EQ(last.exit_code, 137);
    EXPECT_EQ(history().status(21), TaskStatus::skipped);
    EXPECT_EQ(history().status(20), TaskStatus::cancelled);
    EXPECT_EQ(all<RequestServed>().at(0).id, "request-1");
    EXPECT_TRUE(all<RunClosed>().at(0).is_ahead);
    EXPECT_EQ(all<OutputStored>().at(0).number, 3U);
    EXPECT_EQ(all<AdditionsRefused>().at(0).sentence, "no room");
    EXPECT_EQ(all<InputsKept>().at(0).result_type, "<[*]c,?i2>");
    EXPECT_EQ(all<AttemptEnded>().back().input, "{x: 2, n: [7]}");
    EXPECT_EQ(all<SessionStarted>().back().seed, 42U);
    EXPECT_EQ(all<SessionStarted>().back().program.at(0).code_hash, 9U);
    EXPECT_EQ(all<TasksAdded>().back().tasks(), (TaskRange{100, 16384}));
    EXPECT_TRUE(history().placements().is_due(1));
    EXPECT_TRUE(history().placements().is_unpublished(2));
    EXPECT_FALSE(history().placements().is_due(2));
}

TEST_F(Format, AnEarlierSampleOfVersion2ReadsAsTheLatestDoes) {
    for (const char* const file :
         {FORMATS "/v2/journal", FORMATS "/v2-probes-journal", FORMATS "/v2-graph-journal",
          FORMATS "/v2-campaign-journal", FORMATS "/v2-steering-journal"}) {
        const Bytes sample = try_read_file(file).value();
        journal = journal_header();
        scan_journal(sample, [&](const Entry& entry, RecordPlace) { add(entry); });
        EXPECT_TRUE(try_read_file(FORMATS "/v2-values-journal").value().starts_with(journal))
            << file;
    }
    EXPECT_TRUE(history().awaits_successor());
}

TEST_F(Format, AnUpgradeOfVersion1MayBeCutShortAtAnyByte) {
    const Bytes old = try_read_file(FORMATS "/v1/journal").value();
    output_size = UINT32_MAX;
    journal = old;
    const Statuses before = statuses();
    ASSERT_EQ(before.size(), 6U);
    for (std::size_t written = 0; written <= journal_header().size(); ++written) {
        journal = journal_header().substr(0, written) + old.substr(written);
        EXPECT_EQ(statuses(), before);
        EXPECT_EQ(history().sound_end(), old.size());
    }
    start_session(100);
    add_tasks(7, 1);
    EXPECT_EQ(history().status(7), TaskStatus::unfinished);
    EXPECT_EQ(complaints(), "");
    for (journal.pop_back(); journal.size() > old.size(); journal.pop_back())
        EXPECT_EQ(statuses(), before);
}

}  // namespace
}  // namespace gruppetto
