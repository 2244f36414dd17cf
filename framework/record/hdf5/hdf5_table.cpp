#include "record/hdf5/hdf5_table.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <stdexcept>

#include "base/file.hpp"

namespace gruppetto::hdf5 {
namespace {

constexpr std::size_t variable_length = 0;

hid_t text_type(std::size_t width) {
    const hid_t type = checked(H5Tcopy(H5T_C_S1));
    H5Tset_size(type, width == variable_length ? H5T_VARIABLE : width);
    H5Tset_strpad(type, width == variable_length ? H5T_STR_NULLTERM : H5T_STR_NULLPAD);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

void write_attribute(hid_t object, const std::string& name, hid_t type, const void* value) {
    const Id space(H5Screate(H5S_SCALAR));
    const Id attribute(
        H5Acreate2(object, name.c_str(), type, space.get(), H5P_DEFAULT, H5P_DEFAULT));
    checked(H5Awrite(attribute.get(), type, value));
}

std::size_t stored_width(const Column& column) {
    return column.width == variable_length ? sizeof(const char*) : column.width;
}

hid_t row_type(const std::vector<Column>& columns) {
    std::size_t size = 0;
    for (const Column& column : columns) size += stored_width(column);
    const hid_t row = checked(H5Tcreate(H5T_COMPOUND, size));
    std::size_t offset = 0;
    for (const Column& column : columns) {
        const hid_t number =
            column.type == Column::Type::real ? H5T_NATIVE_DOUBLE : H5T_NATIVE_INT64;
        const Id type(column.type == Column::Type::text ? text_type(column.width)
                                                        : H5Tcopy(number));
        checked(H5Tinsert(row, column.name, offset, type.get()));
        offset += stored_width(column);
    }
    return row;
}

hid_t create_dataset(const File& file, const char* name, hid_t type, hsize_t rows_per_chunk) {
    const hsize_t none = 0;
    const hsize_t unlimited = H5S_UNLIMITED;
    const Id space(H5Screate_simple(1, &none, &unlimited));
    const Id settings(H5Pcreate(H5P_DATASET_CREATE));
    checked(H5Pset_chunk(settings.get(), 1, &rows_per_chunk));
    checked(H5Pset_shuffle(settings.get()));
    if (H5Zfilter_avail(H5Z_FILTER_DEFLATE) > 0) checked(H5Pset_deflate(settings.get(), 1));
    return H5Dcreate2(file.get(), name, type, space.get(), H5P_DEFAULT, settings.get(),
                      H5P_DEFAULT);
}

hid_t create_file(const std::filesystem::path& path) {
    errno = 0;
    const Id access(H5Pcreate(H5P_FILE_ACCESS));
    checked(H5Pset_fapl_sec2(access.get()));
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && H5_VERSION_LE(1, 10, 99))
    // Some cluster file systems have no locks, and the run's one writer needs none.
    checked(H5Pset_file_locking(access.get(), false, true));
#endif
    // Without these caches, a write fails at once and not when its table is closed.
    checked(H5Pset_cache(access.get(), 0, 0, 0, 0));
    checked(H5Pset_sieve_buf_size(access.get(), 0));
    return H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access.get());
}

}  // namespace

hid_t checked(hid_t status) {
    if (status < 0 && errno != 0) throw_errno("cannot write run.h5");
    if (status < 0) throw std::runtime_error("HDF5 reported an error");
    return status;
}

void write_text_attribute(hid_t object, const std::string& name, std::string_view text) {
    const std::string terminated(text);
    const char* pointer = terminated.c_str();
    write_attribute(object, name, Id(text_type(variable_length)).get(), &pointer);
}

void initialise() {
    checked(H5open());
}

Quiet::Quiet() {
    H5Eget_auto2(H5E_DEFAULT, &printer_, &printers_data_);
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

Quiet::~Quiet() {
    H5Eset_auto2(H5E_DEFAULT, printer_, printers_data_);
}

Id::Id(hid_t id) : id_(checked(id)) {}

Id::~Id() {
    H5Idec_ref(id_);
}

File::File(const std::filesystem::path& path) : file_(create_file(path)) {}

// If closing a file fails, HDF5 crashes at exit. So an abandoned one is closed into memory.
File::~File() {
    if (std::uncaught_exceptions() > 0)
        dup2(Fd(memfd_create("abandoned", MFD_CLOEXEC)).get(), descriptor());
}

void File::set_attribute(const char* name, std::string_view text) const {
    write_text_attribute(get(), name, text);
}

void File::set_attribute(const char* name, std::int64_t number) const {
    write_attribute(get(), name, H5T_NATIVE_INT64, &number);
}

void File::set_attribute(const char* name, double number) const {
    write_attribute(get(), name, H5T_NATIVE_DOUBLE, &number);
}

void File::finish() const {
    // After a flush has failed, not even closing into memory works. So a full disk must show first.
    hsize_t size = 0;
    checked(H5Fget_filesize(get(), &size));
    if (fallocate(descriptor(), 0, 0, static_cast<off_t>(size)) != 0 &&
        (errno == ENOSPC || errno == EDQUOT))
        throw_errno("cannot write run.h5");
    checked(H5Fflush(get(), H5F_SCOPE_GLOBAL));
    if (fdatasync(descriptor()) != 0 && errno != EINVAL) throw_errno("cannot write run.h5");
}

int File::descriptor() const {
    void* handle = nullptr;
    return H5Fget_vfd_handle(get(), H5P_DEFAULT, &handle) < 0 ? -1 : *static_cast<int*>(handle);
}

void Table::begin(std::vector<Column> columns) {
    constexpr std::size_t widest = 2048;
    columns_ = std::move(columns);
    // Text has a fixed length, which compresses, unless that would make every row huge.
    for (Column& column : columns_)
        column.width =
            column.width > widest ? variable_length : std::max<std::size_t>(column.width, 1);
    type_.emplace(row_type(columns_));
    rows_per_chunk_ = std::size_t{256} * 1024 / H5Tget_size(type_->get());
    dataset_.emplace(create_dataset(file_, name_, type_->get(), rows_per_chunk_));
    for (const Column& column : columns_) {
        if (column.units.empty()) continue;
        write_text_attribute(dataset_->get(), std::string(column.name) + "_units", column.units);
    }
}

void Table::put(std::string_view text) {
    const std::size_t width = columns_[column_].width;
    if (width == variable_length) return put_bytes(long_texts_.emplace_back(text).c_str());
    text = text.substr(0, width);
    rows_.append(text).append(width - text.size(), '\0');
    ++column_;
}

void Table::end_row() {
    column_ = 0;
    if (++buffered_ == rows_per_chunk_) flush();
}

void Table::flush() {
    if (buffered_ == 0) return;
    const hsize_t size = written_ + buffered_;
    checked(H5Dset_extent(dataset_->get(), &size));
    const Id in_file(H5Dget_space(dataset_->get()));
    checked(H5Sselect_hyperslab(in_file.get(), H5S_SELECT_SET, &written_, nullptr, &buffered_,
                                nullptr));
    const Id in_memory(H5Screate_simple(1, &buffered_, nullptr));
    checked(H5Dwrite(dataset_->get(), type_->get(), in_memory.get(), in_file.get(), H5P_DEFAULT,
                     rows_.data()));
    written_ = size;
    buffered_ = 0;
    rows_.clear();
    long_texts_.clear();
}

}  // namespace gruppetto::hdf5
