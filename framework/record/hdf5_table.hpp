// Compressed compound tables, written row by row in bounded memory.
#pragma once

#include <hdf5.h>

#include <deque>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace gruppetto::hdf5 {

// Keeps HDF5 from printing its errors for a while, without changing that for the user's program.
class Quiet {
public:
    Quiet();
    Quiet(const Quiet&) = delete;
    Quiet& operator=(const Quiet&) = delete;
    ~Quiet();

private:
    H5E_auto2_t printer_ = nullptr;
    void* printers_data_ = nullptr;
};

// Owns one HDF5 identifier. A failed call's result throws.
class Id {
public:
    explicit Id(hid_t id);
    Id(const Id&) = delete;
    Id& operator=(const Id&) = delete;
    ~Id();

    hid_t get() const { return id_; }

private:
    hid_t id_;
};

// Throws std::system_error when the disk is full, and can be destroyed after that.
class File {
public:
    explicit File(const std::filesystem::path& path);
    ~File();
    void set_attribute(const char* name, std::string_view text) const;
    void set_attribute(const char* name, std::int64_t number) const;
    void set_attribute(const char* name, double number) const;
    hid_t get() const { return file_.get(); }
    // Puts it on disk, once all tables are finished.
    void finish() const;

private:
    int descriptor() const;

    Quiet quiet_;
    Id file_;
};

struct Column {
    enum class Type { integer, real, text };
    const char* name;
    Type type;
    std::string_view units{};
    std::size_t width = 8;
};

Column integer(const char* name, std::string_view units = {});
Column real(const char* name, std::string_view units);
// Fixed-length, which compresses, unless `longest` would make every row huge.
Column text(const char* name, std::size_t longest);

class Table {
public:
    Table(const File& file, const char* name, std::vector<Column> columns);

    // A value for each column, in order.
    template <class... Values>
    void add(const Values&... values) {
        std::size_t column = 0;
        (put(columns_[column++], values), ...);
        if (++buffered_ == rows_per_chunk_) flush();
    }
    // Call once after the last row.
    void flush();

private:
    template <class Number>
    requires std::is_arithmetic_v<Number>
    void put(const Column& column, Number number) {
        if (column.type == Column::Type::real) {
            put_bytes(static_cast<double>(number));
        } else {
            put_bytes(static_cast<std::int64_t>(number));
        }
    }
    void put(const Column& column, std::string_view text);
    void put_bytes(const auto& value) {
        rows_.append(reinterpret_cast<const char*>(&value), sizeof value);
    }

    std::vector<Column> columns_;
    Id type_;
    hsize_t rows_per_chunk_;
    Id dataset_;
    std::string rows_;
    std::deque<std::string> long_texts_;
    hsize_t buffered_ = 0;
    hsize_t written_ = 0;
};

}  // namespace gruppetto::hdf5
