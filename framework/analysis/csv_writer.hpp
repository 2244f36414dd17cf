// A table as CSV, with a header line and UTF-8 text.
#pragma once

#include "analysis/stream.hpp"
#include "record/tables.hpp"

namespace gruppetto {

class CsvWriter : public TableWriter {
public:
    explicit CsvWriter(BufferedOutput& out) : out_(out) {}
    void begin(std::vector<Column> columns) override;

private:
    void put(std::int64_t number) override;
    void put(double number) override;
    void put(std::string_view text) override;
    void end_row() override;

    BufferedOutput& out_;
    bool for_terminal_ = out_.is_terminal();  // a file gets users' text as it is
    std::string row_;
};

}  // namespace gruppetto
