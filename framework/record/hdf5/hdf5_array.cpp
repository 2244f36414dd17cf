#include "record/hdf5/hdf5_array.hpp"

#include <functional>
#include <numeric>

namespace gruppetto::hdf5 {
namespace {

hid_t create_space(const Extents& extents) {
    return H5Screate_simple(static_cast<int>(extents.size()), extents.data(), nullptr);
}

hid_t create_array(const Link& link, hid_t type, const Extents& extents) {
    const Id space(create_space(extents));
    return H5Dcreate2(link.parent, link.name.c_str(), type, space.get(), H5P_DEFAULT, H5P_DEFAULT,
                      H5P_DEFAULT);
}

template <class Item>
std::string_view as_item(const Item& item) {
    return {reinterpret_cast<const char*>(&item), sizeof item};
}

}  // namespace

Id create_group(const Link& link) {
    const Id settings(H5Pcreate(H5P_GROUP_CREATE));
    checked(
        H5Pset_link_creation_order(settings.get(), H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED));
    return Id(H5Gcreate2(link.parent, link.name.c_str(), H5P_DEFAULT, settings.get(), H5P_DEFAULT));
}

Array::Array(const Link& link, hid_t type, Extents extents)
    : type_(type),
      extents_(std::move(extents)),
      dataset_(create_array(link, type, extents_)),
      row_bytes_(std::accumulate(extents_.begin() + 1, extents_.end(), H5Tget_size(type),
                                 std::multiplies())) {}

void Array::add(std::string_view items) {
    pending_.append(items);
    write_when_due();
}

void Array::add_text(std::string_view text) {
    bytes_behind_ += sizeof(std::string) + text.size();
    add(as_item(texts_.emplace_back(text).c_str()));
}

void Array::add_sequence(std::string_view elements, std::size_t count) {
    bytes_behind_ += elements.size();
    add(as_item(hvl_t{count, const_cast<char*>(elements.data())}));
}

void Array::write_when_due() {
    constexpr std::size_t worth_a_write = 64U << 10U;
    const hsize_t rows = pending_.size() / row_bytes_;
    const bool is_due =
        written_rows_ + rows == extents_[0] || pending_.size() + bytes_behind_ >= worth_a_write;
    if (!is_due || rows == 0 || pending_.size() % row_bytes_ != 0) return;

    Extents start(extents_.size());
    start[0] = written_rows_;
    Extents block = extents_;
    block[0] = rows;
    const Id in_file(create_space(extents_));
    checked(H5Sselect_hyperslab(in_file.get(), H5S_SELECT_SET, start.data(), nullptr, block.data(),
                                nullptr));
    const Id in_memory(create_space(block));
    checked(H5Dwrite(dataset_.get(), type_.get(), in_memory.get(), in_file.get(), H5P_DEFAULT,
                     pending_.data()));
    written_rows_ += rows;
    pending_.clear();
    texts_.clear();
    bytes_behind_ = 0;
}

}  // namespace gruppetto::hdf5
