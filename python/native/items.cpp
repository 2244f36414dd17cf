#include "items.hpp"

#include <cstring>
#include <deque>
#include <gruppetto/detail/kernel.hpp>

namespace gruppetto::python {
namespace {

constexpr std::size_t part_alignment = 64;
constexpr int deepest_plain_tuple = 4;

std::size_t aligned(std::size_t offset) {
    return (offset + part_alignment - 1) / part_alignment * part_alignment;
}

template <class Number>
void put(std::string& out, Tag tag, Number number) {
    std::array<char, 1 + sizeof number> bytes{static_cast<char>(tag)};
    std::memcpy(&bytes[1], &number, sizeof number);
    out.append(bytes.data(), bytes.size());
}

template <class Number>
Number take(std::string_view& bytes) {
    Number number{};
    std::memcpy(&number, detail::ItemFormat::cut(bytes, sizeof number).data(), sizeof number);
    return number;
}

bool put_counted(std::string& out, Tag tag, const char* data, Py_ssize_t size) {
    if (static_cast<std::size_t>(size) > detail::largest_item) return false;
    put(out, tag, static_cast<std::uint32_t>(size));
    out.append(data, static_cast<std::size_t>(size));
    return true;
}

// Subclasses are not plain, as they would come back as their bases.
bool put_plain(std::string& out, PyObject* value, int depth) {
    if (PyLong_CheckExact(value)) {
        int overflow = 0;
        put<std::int64_t>(out, Tag::integer, PyLong_AsLongLongAndOverflow(value, &overflow));
        return overflow == 0;
    }
    if (PyFloat_CheckExact(value)) {
        put(out, Tag::real, PyFloat_AS_DOUBLE(value));
        return true;
    }
    if (value == Py_None || PyBool_Check(value)) {
        out += static_cast<char>(value == Py_None   ? Tag::none
                                 : value == Py_True ? Tag::yes
                                                    : Tag::no);
        return true;
    }
    if (PyUnicode_CheckExact(value)) {
        Py_ssize_t size = 0;
        const char* const text = PyUnicode_AsUTF8AndSize(value, &size);
        if (text == nullptr) PyErr_Clear();  // it has lone surrogates
        return text != nullptr && put_counted(out, Tag::text, text, size);
    }
    if (PyBytes_CheckExact(value))
        return put_counted(out, Tag::bytes, PyBytes_AS_STRING(value), PyBytes_GET_SIZE(value));
    if (!PyTuple_CheckExact(value) || depth == deepest_plain_tuple) return false;
    put(out, Tag::tuple, static_cast<std::uint32_t>(PyTuple_GET_SIZE(value)));
    for (Py_ssize_t index = 0; index < PyTuple_GET_SIZE(value); ++index) {
        if (!put_plain(out, PyTuple_GET_ITEM(value, index), depth + 1)) return false;
    }
    return true;
}

py::object take_plain(std::string_view& bytes, int depth) {
    const auto tag = take<Tag>(bytes);
    if (tag == Tag::integer) return checked(PyLong_FromLongLong(take<std::int64_t>(bytes)));
    if (tag == Tag::real) return checked(PyFloat_FromDouble(take<double>(bytes)));
    if (tag == Tag::none) return py::none();
    if (tag == Tag::yes || tag == Tag::no) return py::bool_(tag == Tag::yes);
    const auto count = take<std::uint32_t>(bytes);
    if (tag == Tag::text)
        return checked(
            PyUnicode_FromStringAndSize(detail::ItemFormat::cut(bytes, count).data(), count));
    if (tag == Tag::bytes)
        return checked(
            PyBytes_FromStringAndSize(detail::ItemFormat::cut(bytes, count).data(), count));
    if (tag != Tag::tuple || depth == deepest_plain_tuple || count > bytes.size())
        throw std::runtime_error("a stored value has a form that this version does not know");
    py::object tuple = checked(PyTuple_New(count));
    for (std::uint32_t index = 0; index < count; ++index)
        PyTuple_SET_ITEM(tuple.ptr(), index, take_plain(bytes, depth + 1).release().ptr());
    return tuple;
}

py::object* spare_buffer = nullptr;

py::object buffer_of_size(std::size_t size) {
    const auto length = static_cast<Py_ssize_t>(size);
    const bool is_kept = spare_buffer != nullptr && detail::is_worth_reusing(size);
    if (is_kept && spare_buffer->ref_count() == 1 &&
        PyByteArray_GET_SIZE(spare_buffer->ptr()) == length)
        return *spare_buffer;
    py::object fresh = checked(PyByteArray_FromStringAndSize(nullptr, length));
    if (size >= 4 * detail::smallest_borrowed)
        detail::prefer_huge_pages(PyByteArray_AS_STRING(fresh.ptr()), size);
    if (is_kept) *spare_buffer = fresh;
    return fresh;
}

// An array that is built on it can be written to, and outlives the item.
py::object copy_of(std::string_view part) {
    py::object copy = buffer_of_size(part.size());
    part.copy(PyByteArray_AS_STRING(copy.ptr()), part.size());
    return copy;
}

}  // namespace

void reuse_large_buffers() {
    spare_buffer = new py::bytearray;
}

bool append_plain(std::string& out, PyObject* value) {
    const std::size_t start = out.size();
    if (put_plain(out, value, 0)) return true;
    out.resize(start);
    return false;
}

bool append_plain_single(std::string& out, PyObject* value) {
    const std::size_t start = out.size();
    put(out, Tag::tuple, std::uint32_t{1});
    if (put_plain(out, value, 1)) return true;
    out.resize(start);
    return false;
}

void append_parts(std::string& out, Tag tag, py::handle parts) {
    std::deque<BufferView> views;
    for (const py::handle part : parts) views.emplace_back(part.ptr());
    const std::size_t start = out.size();
    put<std::uint64_t>(out, tag, views.size());
    std::size_t size = out.size() - start + views.size() * sizeof(std::uint64_t);
    for (const BufferView& view : views) {
        const std::uint64_t length = view.bytes().size();
        out.append(reinterpret_cast<const char*>(&length), sizeof length);
        size = aligned(size) + length;
    }
    detail::reserve_at_once(out, start + size);
    for (const BufferView& view : views) {
        out.resize(start + aligned(out.size() - start));
        out += view.bytes();
    }
}

void append_item(std::string& out, py::handle value, py::handle dump) {
    if (!append_plain(out, value.ptr())) append_parts(out, Tag::pickled, dump(value));
}

std::vector<std::string_view> parts_of(std::string_view item) {
    std::string_view rest = item.substr(1);
    const auto count = take<std::uint64_t>(rest);
    std::string_view sizes = detail::ItemFormat::cut(rest, count * sizeof count);
    std::vector<std::string_view> parts;
    while (!sizes.empty()) {
        const std::size_t offset = item.size() - rest.size();
        detail::ItemFormat::cut(rest, aligned(offset) - offset);
        parts.push_back(detail::ItemFormat::cut(rest, take<std::uint64_t>(sizes)));
    }
    return parts;
}

py::object load_item(std::string_view item, py::handle load) {
    const auto tag = static_cast<Tag>(item.at(0));
    if (tag != Tag::pickled && tag != Tag::function && tag != Tag::shared)
        return take_plain(item, 0);
    py::list parts;
    for (const std::string_view part : parts_of(item)) parts.append(copy_of(part));
    return load(parts);
}

}  // namespace gruppetto::python
