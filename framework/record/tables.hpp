// The tables of a run, for run.h5 and for CSV; docs/reference/record.md describes them.
#pragma once

#include <array>

#include "record/summary.hpp"

namespace gruppetto {

struct Column {
    enum class Type { integer, real, text };
    const char* name;
    Type type;
    std::string_view units{};
    std::size_t width = 8;  // of the longest text
};

inline Column integer_column(const char* name, std::string_view units = {}) {
    return {name, Column::Type::integer, units};
}
inline Column real_column(const char* name, std::string_view units) {
    return {name, Column::Type::real, units};
}
inline Column text_column(const char* name, std::size_t longest) {
    return {name, Column::Type::text, {}, longest};
}

class TableWriter {
public:
    virtual ~TableWriter() = default;
    virtual void begin(std::vector<Column> columns) = 0;

    // A value for each column, in order. Its type must fit the column's.
    template <class... Values>
    void add(const Values&... values) {
        (put_any(values), ...);
        end_row();
    }
    void add_texts(std::int64_t first, const std::vector<std::string_view>& texts) {
        put(first);
        for (const std::string_view text : texts) put(text);
        end_row();
    }

private:
    virtual void put(std::int64_t number) = 0;
    virtual void put(double number) = 0;
    virtual void put(std::string_view text) = 0;
    virtual void end_row() = 0;

    template <class Value>
    void put_any(const Value& value) {
        using Number = std::conditional_t<std::is_integral_v<Value>, std::int64_t, double>;
        put(static_cast<std::conditional_t<std::is_arithmetic_v<Value>, Number, std::string_view>>(
            value));
    }
};

struct RecordTable {
    const char* name;
    void (*write)(TableWriter& table, const RunFigures& run);
};

extern const std::array<RecordTable, 10> record_tables;

}  // namespace gruppetto
