// Compressed compound tables, written row by row in bounded memory.
#pragma once

#include <hdf5.h>

#include <deque>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "record/tables.hpp"

namespace gruppetto::hdf5 {

// Before MPI starts. A parallel HDF5 would otherwise call MPI from the thread that first uses it.
void initialise();

// Throws for the result of a failed call.
hid_t checked(hid_t status);

void write_text_attribute(hid_t object, const std::string& name, std::string_view text);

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

class Table : public TableWriter {
public:
    Table(const File& file, const char* name) : file_(file), name_(name) {}

    void begin(std::vector<Column> columns) override;
    // Call once after the last row.
    void flush();

private:
    void put(std::int64_t number) override { put_bytes(number); }
    void put(double number) override { put_bytes(number); }
    void put(std::string_view text) override;
    void end_row() override;
    template <class Value>
    void put_bytes(const Value& value) {
        rows_.append(reinterpret_cast<const char*>(&value), sizeof value);
        ++column_;
    }

    const File& file_;
    const char* name_;
    std::vector<Column> columns_;
    std::optional<Id> type_;
    std::optional<Id> dataset_;
    hsize_t rows_per_chunk_ = 0;
    std::size_t column_ = 0;
    std::string rows_;
    std::deque<std::string> long_texts_;
    hsize_t buffered_ = 0;
    hsize_t written_ = 0;
};

}  // namespace gruppetto::hdf5
