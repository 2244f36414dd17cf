// Python values as the items of a job. Journals store these bytes, so forms may be added, but none
// may change.
//
// An item begins with a tag. Numbers, texts and tuples of them are written here, as calling the
// pickler would take longer than a short task. Anything else is a list of parts: a pickle, and then
// the buffers that it has left out of band.
#pragma once

#include <pybind11/pybind11.h>

#include <string>
#include <string_view>

namespace gruppetto::python {

namespace py = pybind11;

enum class Tag : char {
    none = 'n',
    yes = 'y',
    no = 'x',
    integer = 'i',  // 8 bytes
    real = 'd',
    text = 's',  // a count in 4 bytes, and then UTF-8
    bytes = 'b',
    tuple = 't',
    // A count in 8 bytes, the size of each part likewise, and the parts at multiples of 64 bytes.
    pickled = 'P',
    function = 'F',
    shared = 'S',  // its buffers are read in place
};

// False, with `out` as it was, if the value needs the pickler.
bool append_plain(std::string& out, PyObject* value);
// The same for a tuple that holds only `value`.
bool append_plain_single(std::string& out, PyObject* value);
// `parts` are contiguous buffers.
void append_parts(std::string& out, Tag tag, py::handle parts);
// `dump` gives the parts of a value that is not plain.
void append_item(std::string& out, py::handle value, py::handle dump);

std::vector<std::string_view> parts_of(std::string_view item);
// `load` gets a list of bytearrays if the item is not plain.
py::object load_item(std::string_view item, py::handle load);

// From now on the latest large bytearray is kept, and used again once nothing refers to it. Fresh
// pages take longer to get than to fill.
void reuse_large_buffers();

// The bytes of a contiguous buffer, which is held meanwhile.
class BufferView {
public:
    explicit BufferView(PyObject* exporter) {
        if (PyObject_GetBuffer(exporter, &view_, PyBUF_ANY_CONTIGUOUS) != 0)
            throw py::error_already_set();
    }
    BufferView(const BufferView&) = delete;
    BufferView& operator=(const BufferView&) = delete;
    ~BufferView() { PyBuffer_Release(&view_); }

    std::string_view bytes() const {
        return {static_cast<const char*>(view_.buf), static_cast<std::size_t>(view_.len)};
    }

private:
    Py_buffer view_{};
};

// Takes over what a call of Python's C interface has returned. Throws if that has failed.
inline py::object checked(PyObject* made) {
    if (made == nullptr) throw py::error_already_set();
    return py::reinterpret_steal<py::object>(made);
}

}  // namespace gruppetto::python
