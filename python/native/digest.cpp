#include "digest.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/hash.hpp"

namespace gruppetto::python {
namespace {

enum class Kind : std::uint8_t {
    plain,
    text,
    bytes,
    large_integer,
    tuple,
    list,
    dict,
    set,
    frozen_set,
    byte_array,
    buffer,
    object,
    met_before
};

std::uint64_t seed_of(Kind kind) {
    return static_cast<std::uint64_t>(kind);
}

class DepthGuard {
public:
    DepthGuard() {
        if (Py_EnterRecursiveCall(" while a task was hashed") != 0) throw py::error_already_set();
    }
    DepthGuard(const DepthGuard&) = delete;
    DepthGuard& operator=(const DepthGuard&) = delete;
    ~DepthGuard() { Py_LeaveRecursiveCall(); }
};

class Digester {
public:
    explicit Digester(py::handle describe) : describe_(describe) {}

    std::uint64_t of(py::handle value) {
        PyObject* const object = value.ptr();
        if (mutables_.size() > outside_sets_ && ++values_in_members_ > most_values_in_members)
            throw py::value_error("its sets hold too much to be hashed");
        if (PyUnicode_CheckExact(object) || PyBytes_CheckExact(object) ||
            PyTuple_CheckExact(object))
            return of_immutable(value);
        plain_.clear();
        if (append_plain(plain_, object)) return hash_bytes(plain_, seed_of(Kind::plain));
        if (PyLong_CheckExact(object)) {
            const py::str digits = checked(PyNumber_ToBase(object, 16));
            return hash_bytes(std::string(digits), seed_of(Kind::large_integer));
        }
        // A task can tell one list that is named twice from two equal ones, and lists can be
        // cyclic.
        ++mutables_met_;
        const auto [known, is_new] = places_.try_emplace(object, mutables_.size());
        if (!is_new) return hash_number(known->second, seed_of(Kind::met_before));
        mutables_.push_back(py::reinterpret_borrow<py::object>(value));
        const DepthGuard depth;
        return of_mutable(value);
    }

private:
    // One that is named very often is hashed once.
    std::uint64_t of_immutable(py::handle value) {
        constexpr Py_ssize_t shortest_kept_text = 256;
        PyObject* const object = value.ptr();
        if (!PyTuple_CheckExact(object) && PyObject_Length(object) < shortest_kept_text)
            return of_text(object);
        const bool may_come_again = Py_REFCNT(object) > 1;
        if (const auto known = immutables_.find(object); known != immutables_.end())
            return known->second.first;
        const DepthGuard depth;
        const std::uint64_t met_before = mutables_met_;
        const std::uint64_t hash =
            PyTuple_CheckExact(object) ? of_sequence(object, Kind::tuple) : of_text(object);
        if (may_come_again && mutables_met_ == met_before)
            immutables_[object] = {hash, py::reinterpret_borrow<py::object>(value)};
        return hash;
    }

    static std::uint64_t of_text(PyObject* text) {
        if (PyBytes_CheckExact(text))
            return hash_bytes(BufferView(text).bytes(), seed_of(Kind::bytes));
        const py::object utf8 = checked(PyUnicode_AsEncodedString(text, "utf-8", "surrogatepass"));
        return hash_bytes(BufferView(utf8.ptr()).bytes(), seed_of(Kind::text));
    }

    std::uint64_t of_mutable(py::handle value) {
        PyObject* const object = value.ptr();
        if (PyList_CheckExact(object))
            return of_sequence(checked(PyList_AsTuple(object)).ptr(), Kind::list);
        if (PyDict_CheckExact(object))
            return of_sequence(checked(PyDict_Items(object)).ptr(), Kind::dict);
        if (PyAnySet_CheckExact(object)) return of_set(value);
        if (PyByteArray_CheckExact(object))
            return hash_bytes(BufferView(object).bytes(), seed_of(Kind::byte_array));
        if (PyPickleBuffer_Check(object))
            return hash_bytes(BufferView(object).bytes(), seed_of(Kind::buffer));
        return hash_number(of(describe_(value)), seed_of(Kind::object));
    }

    // A tuple, or a list that `describe_` cannot reach.
    std::uint64_t of_sequence(PyObject* sequence, Kind kind) {
        std::uint64_t hash = seed_of(kind);
        for (Py_ssize_t index = 0; index < PySequence_Fast_GET_SIZE(sequence); ++index)
            hash = hash_number(of(PySequence_Fast_GET_ITEM(sequence, index)), hash);
        return hash;
    }

    // Each member is hashed as if it came first.
    std::uint64_t of_set(py::handle set) {
        const std::size_t before = mutables_.size();
        const std::size_t outer = std::exchange(outside_sets_, std::min(outside_sets_, before));
        std::vector<std::uint64_t> members;
        for (const py::handle member : set) {
            members.push_back(of(member));
            for (; mutables_.size() > before; mutables_.pop_back())
                places_.erase(mutables_.back().ptr());
        }
        outside_sets_ = outer;
        std::ranges::sort(members);
        std::uint64_t hash =
            seed_of(PyFrozenSet_CheckExact(set.ptr()) ? Kind::frozen_set : Kind::set);
        for (const std::uint64_t member : members) hash = hash_number(member, hash);
        return hash;
    }

    py::handle describe_;
    std::string plain_;
    // These hold their objects, so that no other can get the same address.
    std::vector<py::object> mutables_;
    std::unordered_map<PyObject*, std::pair<std::uint64_t, py::object>> immutables_;
    std::unordered_map<PyObject*, std::size_t> places_;  // in mutables_
    std::uint64_t mutables_met_ = 0;
    // What a set's members share is hashed again for each, so a graph of sets would take for ever.
    static constexpr std::uint64_t most_values_in_members = 500'000;
    std::size_t outside_sets_ = SIZE_MAX;  // how many of mutables_ came before the outermost set
    std::uint64_t values_in_members_ = 0;
};

}  // namespace

std::uint64_t digest(py::handle value, py::handle describe) {
    return Digester(describe).of(value);
}

}  // namespace gruppetto::python
