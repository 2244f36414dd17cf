#include "record/hdf5/value_columns.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/controls.hpp"

namespace gruppetto::hdf5 {
namespace {

using Form = ValueLayout::Form;

hid_t real_type(std::uint64_t size) {
    if (size == sizeof(float)) return H5T_NATIVE_FLOAT;
    return size == sizeof(double) ? H5T_NATIVE_DOUBLE : H5T_NATIVE_LDOUBLE;
}

// Truth values and complex numbers have the types by which h5py knows them.
hid_t create_number_type(Form form, std::uint64_t size) {
    if (form == Form::real) return H5Tcopy(real_type(size));
    if (form == Form::complex) {
        const hid_t pair = checked(H5Tcreate(H5T_COMPOUND, size));
        H5Tinsert(pair, "r", 0, real_type(size / 2));
        H5Tinsert(pair, "i", size / 2, real_type(size / 2));
        return pair;
    }
    if (form == Form::truth) {
        const hid_t truth = checked(H5Tenum_create(H5T_NATIVE_INT8));
        H5Tenum_insert(truth, "FALSE", "\0");
        H5Tenum_insert(truth, "TRUE", "\1");
        return truth;
    }
    const std::array signed_types{H5T_NATIVE_INT8, H5T_NATIVE_INT16, H5T_NATIVE_INT32,
                                  H5T_NATIVE_INT64};
    const hid_t integer = checked(H5Tcopy(signed_types[std::bit_width(size) - 1]));
    if (form == Form::unsigned_integer) H5Tset_sign(integer, H5T_SGN_NONE);
    return integer;
}

hid_t create_index_type() {
    return H5Tcopy(H5T_NATIVE_INT64);
}

void add_truth(Array& array, bool truth) {
    array.add({truth ? "\1" : "\0", 1});
}

std::string_view take_fixed(std::string_view& in, std::uint64_t size) {
    const std::string_view bytes = in.substr(0, size);
    in.remove_prefix(bytes.size());
    return bytes;
}

// For padding, and for archives.
class SkippedColumn : public ValueColumn {
public:
    explicit SkippedColumn(const ValueLayout& layout) : layout_(layout) {}

    void survey(std::string_view& in, std::uint64_t count) override { add(in, count); }
    void create(const Link& /*link*/, const Extents& /*extents*/) override {}
    void add(std::string_view& in, std::uint64_t count) override {
        for (; count > 0; --count) take_value(layout_, in);
    }

private:
    const ValueLayout& layout_;
};

class NumberColumn : public ValueColumn {
public:
    explicit NumberColumn(const ValueLayout& layout)
        : form_(layout.form), size_(layout.least_bytes) {}

    void survey(std::string_view& in, std::uint64_t count) override {
        take_fixed(in, count * size_);
    }
    void create(const Link& link, const Extents& extents) override {
        array_.emplace(link, create_number_type(form_, size_), extents);
    }
    void add(std::string_view& in, std::uint64_t count) override {
        if (form_ != Form::truth) return array_->add(take_fixed(in, count * size_));
        for (; count > 0; --count)
            add_truth(*array_, take_fixed(in, size_).find_first_not_of('\0') != std::string::npos);
    }

private:
    Form form_;
    std::uint64_t size_;
    std::optional<Array> array_;
};

// For a value that is known only by its size.
class BytesColumn : public NumberColumn {
public:
    explicit BytesColumn(std::uint64_t size)
        : NumberColumn({Form::unsigned_integer, 1}), size_(size) {}

    void survey(std::string_view& in, std::uint64_t count) override {
        NumberColumn::survey(in, count * size_);
    }
    void create(const Link& link, const Extents& extents) override {
        Extents longer = extents;
        longer.push_back(size_);
        NumberColumn::create(link, longer);
    }
    void add(std::string_view& in, std::uint64_t count) override {
        NumberColumn::add(in, count * size_);
    }

private:
    std::uint64_t size_;
};

// A string of HDF5 ends at a NUL. So if any text holds one, all become arrays of bytes.
class TextColumn : public ValueColumn {
public:
    explicit TextColumn(const ValueLayout& layout) : layout_(layout) {}

    void survey(std::string_view& in, std::uint64_t count) override {
        for (; count > 0; --count) {
            const std::string_view text = take_text(in);
            has_nul_ = has_nul_ || text.find('\0') != std::string_view::npos;
            is_utf8_ = is_utf8_ && is_utf8(text);
        }
    }
    void create(const Link& link, const Extents& extents) override {
        const hid_t type = checked(has_nul_ ? H5Tvlen_create(H5T_NATIVE_UINT8) : H5Tcopy(H5T_C_S1));
        if (!has_nul_) {
            H5Tset_size(type, H5T_VARIABLE);
            H5Tset_cset(type, is_utf8_ ? H5T_CSET_UTF8 : H5T_CSET_ASCII);
        }
        array_.emplace(link, type, extents);
    }
    void add(std::string_view& in, std::uint64_t count) override {
        for (; count > 0; --count) {
            const std::string_view text = take_text(in);
            has_nul_ ? array_->add_sequence(text, text.size()) : array_->add_text(text);
        }
    }

private:
    // One of fixed length is filled up with NULs.
    std::string_view take_text(std::string_view& in) const {
        const std::uint64_t length = take_shape(layout_, in).count;
        const std::string_view text = take_fixed(in, length);
        return layout_.is_fixed ? text.substr(0, text.find_last_not_of('\0') + 1) : text;
    }

    const ValueLayout& layout_;
    bool has_nul_ = false;
    bool is_utf8_ = true;
    std::optional<Array> array_;
};

std::vector<std::unique_ptr<ValueColumn>> make_columns(const std::vector<ValueLayout>& layouts) {
    std::vector<std::unique_ptr<ValueColumn>> columns;
    columns.reserve(layouts.size());
    for (const ValueLayout& layout : layouts) columns.push_back(make_column(layout));
    return columns;
}

class MembersColumn : public ValueColumn {
public:
    explicit MembersColumn(const ValueLayout& layout)
        : layout_(layout), members_(make_columns(layout.parts)) {}

    void survey(std::string_view& in, std::uint64_t count) override {
        for (; count > 0; --count) {
            for (const auto& member : members_) member->survey(in, 1);
        }
    }
    void create(const Link& link, const Extents& extents) override {
        const Id group = create_group(link);
        for (std::size_t index = 0; index < members_.size(); ++index)
            members_[index]->create({group.get(), layout_.parts[index].name}, extents);
    }
    void add(std::string_view& in, std::uint64_t count) override {
        for (; count > 0; --count) {
            for (const auto& member : members_) member->add(in, 1);
        }
    }

private:
    const ValueLayout& layout_;
    std::vector<std::unique_ptr<ValueColumn>> members_;
};

// An optional or a variant. Each alternative has only the values that are of it, so none is made
// up.
class ChoiceColumn : public ValueColumn {
public:
    explicit ChoiceColumn(const ValueLayout& layout)
        : layout_(layout), parts_(make_columns(layout.parts)), counts_(parts_.size()) {}

    void survey(std::string_view& in, std::uint64_t count) override {
        for (; count > 0; --count) {
            Choice choice = take_choice(layout_, in);
            if (choice.part == nullptr) continue;
            ++counts_[index_of(choice)];
            parts_[index_of(choice)]->survey(choice.bytes, 1);
        }
    }
    void create(const Link& link, const Extents& extents) override {
        const Id group = create_group(link);
        if (is_optional()) {
            chosen_.emplace(Link{group.get(), "has_value"}, create_number_type(Form::truth, 1),
                            extents);
        } else {
            chosen_.emplace(Link{group.get(), "index"}, create_index_type(), extents);
        }
        for (std::size_t index = 0; index < parts_.size(); ++index) {
            parts_[index]->create({group.get(), is_optional() ? "value" : std::to_string(index)},
                                  {counts_[index]});
        }
    }
    void add(std::string_view& in, std::uint64_t count) override {
        for (; count > 0; --count) {
            Choice choice = take_choice(layout_, in);
            is_optional() ? add_truth(*chosen_, choice.part != nullptr)
                          : chosen_->add_integer(index_of(choice));
            if (choice.part != nullptr) parts_[index_of(choice)]->add(choice.bytes, 1);
        }
    }

private:
    bool is_optional() const { return layout_.form == Form::optional; }
    std::size_t index_of(const Choice& choice) const {
        return static_cast<std::size_t>(choice.part - layout_.parts.data());
    }

    const ValueLayout& layout_;
    std::vector<std::unique_ptr<ValueColumn>> parts_;
    std::vector<hsize_t> counts_;
    std::optional<Array> chosen_;
};

// Arrays of one shape add their extents to those of their elements' datasets. Ragged ones become
// sequences if they are lists of numbers, and else a group with all their elements in a row.
class ArrayColumn : public ValueColumn {
public:
    explicit ArrayColumn(const ValueLayout& layout)
        : layout_(layout), element_(layout.parts[0]), elements_(make_column(element_)) {
        std::string_view nothing;
        if (layout.is_fixed) first_shape_ = take_shape(layout, nothing);
    }

    void survey(std::string_view& in, std::uint64_t count) override {
        for (; count > 0; --count) {
            const ArrayShape shape = take_shape(layout_, in);
            if (!first_shape_) first_shape_ = shape;
            is_ragged_ = is_ragged_ || shape != *first_shape_;
            element_count_ += shape.count;
            elements_->survey(in, shape.count);
        }
    }

    void create(const Link& link, const Extents& extents) override {
        const std::size_t rank = layout_.extents.size();
        Extents longer = extents;
        if (!is_ragged_ && first_shape_ && first_shape_->count > 0) {
            std::copy_n(first_shape_->extents.begin(), rank, std::back_inserter(longer));
            return elements_->create(link, longer);
        }
        if (rank == 1 && element_.is_number() && element_.form != Form::truth) {
            const Id number(create_number_type(element_.form, element_.least_bytes));
            sequences_.emplace(link, H5Tvlen_create(number.get()), extents);
            return;
        }
        const Id group = create_group(link);
        starts_.emplace(Link{group.get(), "start"}, create_index_type(), extents);
        ends_.emplace(Link{group.get(), "end"}, create_index_type(), extents);
        longer.push_back(rank);
        if (rank > 1) shapes_.emplace(Link{group.get(), "shape"}, create_index_type(), longer);
        elements_->create({group.get(), "elements"}, {std::exchange(element_count_, 0)});
    }

    void add(std::string_view& in, std::uint64_t count) override {
        for (; count > 0; --count) {
            const ArrayShape shape = take_shape(layout_, in);
            if (starts_) add_bounds(shape);
            if (sequences_) {
                sequences_->add_sequence(take_fixed(in, shape.count * element_.least_bytes),
                                         shape.count);
            } else if (layout_.is_column_major && shape.rank > 1) {
                add_transposed(shape, in);
            } else {
                elements_->add(in, shape.count);
            }
        }
    }

private:
    void add_bounds(const ArrayShape& shape) {
        starts_->add_integer(element_count_);
        ends_->add_integer(element_count_ += shape.count);
        for (std::size_t axis = 0; shapes_ && axis < shape.rank; ++axis)
            shapes_->add_integer(shape.extents[axis]);
    }

    void add_transposed(const ArrayShape& shape, std::string_view& in) {
        const std::uint64_t size = element_.least_bytes;
        std::vector<std::string_view> varying(element_.is_fixed ? 0 : shape.count);
        for (std::string_view& element : varying) element = take_value(element_, in);
        const std::string_view fixed = take_fixed(in, element_.is_fixed ? shape.count * size : 0);
        for (std::uint64_t index = 0; index < shape.count; ++index) {
            const std::uint64_t stored = stored_index(layout_, shape, index);
            std::string_view element =
                element_.is_fixed ? fixed.substr(stored * size, size) : varying[stored];
            elements_->add(element, 1);
        }
    }

    const ValueLayout& layout_;
    const ValueLayout& element_;
    std::unique_ptr<ValueColumn> elements_;
    std::optional<ArrayShape> first_shape_;
    bool is_ragged_ = false;
    hsize_t element_count_ = 0;  // so far in this round
    std::optional<Array> sequences_;
    std::optional<Array> starts_;
    std::optional<Array> ends_;
    std::optional<Array> shapes_;
};

}  // namespace

std::unique_ptr<ValueColumn> make_column(const ValueLayout& layout) {
    if (!layout.has_content()) return std::make_unique<SkippedColumn>(layout);
    if (layout.is_number()) return std::make_unique<NumberColumn>(layout);
    if (layout.form == Form::opaque) return std::make_unique<BytesColumn>(layout.least_bytes);
    if (layout.is_text()) return std::make_unique<TextColumn>(layout);
    if (layout.form == Form::array) return std::make_unique<ArrayColumn>(layout);
    if (layout.form == Form::members) return std::make_unique<MembersColumn>(layout);
    return std::make_unique<ChoiceColumn>(layout);
}

}  // namespace gruppetto::hdf5
