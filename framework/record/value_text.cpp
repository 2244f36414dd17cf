#include "record/value_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/bytes.hpp"
#include "base/text.hpp"

namespace gruppetto {
namespace {

template <class Number>
Number number_in(std::string_view bytes) {
    Number number{};
    std::memcpy(&number, bytes.data(), bytes.size());
    return number;
}

std::string real_in(std::string_view bytes) {
    if (bytes.size() == sizeof(float)) return fmt::format("{}", number_in<float>(bytes));
    if (bytes.size() == sizeof(double)) return fmt::format("{}", number_in<double>(bytes));
    return fmt::format("{}", static_cast<double>(number_in<long double>(bytes)));
}

std::string number_text(ValueLayout::Form form, std::string_view bytes) {
    using enum ValueLayout::Form;
    if (form == real) return real_in(bytes);
    if (form == complex) {
        const std::string imaginary = real_in(bytes.substr(bytes.size() / 2));
        return fmt::format("{}{}{}i", real_in(bytes.substr(0, bytes.size() / 2)),
                           imaginary.starts_with('-') ? "" : "+", imaginary);
    }
    const auto bits = number_in<std::uint64_t>(bytes);
    if (form == truth) return bits != 0 ? "true" : "false";
    if (form == unsigned_integer) return std::to_string(bits);
    const std::size_t unused = 64 - 8 * bytes.size();
    return std::to_string(static_cast<std::int64_t>(bits << unused) >> unused);
}

// Each call stops by DecodeError once the bytes end or the line is long enough.
class BriefWriter {
public:
    void value(const ValueLayout& layout, std::string_view& in) {
        using enum ValueLayout::Form;
        if (layout.is_number()) return add(number_text(layout.form, take_value(layout, in)));
        if (layout.is_text()) return text(layout, in);
        if (layout.form == array) return elements(layout, in);
        if (layout.form == members) return each_member(layout, in);
        if (layout.form == optional || layout.form == variant) {
            Choice choice = take_choice(layout, in);
            return choice.part != nullptr ? value(*choice.part, choice.bytes) : add("none");
        }
        take_value(layout, in);
        add("?");
    }

    std::string line;

private:
    static constexpr std::size_t longest_line = 200;
    static constexpr std::size_t longest_text = 80;
    static constexpr std::uint64_t most_elements = 9;

    void add(std::string_view words) {
        if (line.size() >= longest_line) throw DecodeError("the line is full");
        line += words;
    }

    void text(const ValueLayout& layout, std::string_view& in) {
        const std::uint64_t length = take_shape(layout, in).count;
        const std::string_view whole = in.substr(0, length);
        in.remove_prefix(whole.size());
        const std::string_view shown = layout.is_fixed ? whole.substr(0, whole.find('\0')) : whole;
        add('"' + printable(shown, longest_text) + '"');
    }

    // Those of a matrix go row by row.
    void elements(const ValueLayout& array, std::string_view& in) {
        std::string_view rest = in;
        const ArrayShape shape = take_shape(array, rest);
        const ValueLayout& element = array.parts[0];
        for (std::size_t axis = 0; shape.rank > 1 && axis < shape.rank; ++axis)
            add(fmt::format("{}{}", shape.extents[axis], axis + 1 < shape.rank ? 'x' : ' '));
        add("[");
        for (std::uint64_t index = 0; index < std::min(shape.count, most_elements); ++index) {
            if (index > 0) add(", ");
            std::string_view from = rest;
            const std::uint64_t before = stored_index(array, shape, index);
            if (!element.is_fixed) {
                for (std::uint64_t left = before; left > 0; --left) take_value(element, from);
            } else if (before <= from.size() / element.least_bytes) {
                from.remove_prefix(before * element.least_bytes);
            } else {
                throw DecodeError("the bytes end");
            }
            value(element, from);
        }
        add(shape.count > most_elements ? fmt::format(", ... of {}]", shape.count) : "]");
        if (depth_ > 0) take_value(array, in);
    }

    void each_member(const ValueLayout& layout, std::string_view& in) {
        ++depth_;
        add("{");
        const char* separator = "";
        for (const ValueLayout& member : layout.parts) {
            if (member.form == ValueLayout::Form::padding) {
                take_value(member, in);
                continue;
            }
            add(std::exchange(separator, ", "));
            if (!parse_count(member.name)) add(printable(member.name, longest_text) + ": ");
            value(member, in);
        }
        add("}");
        --depth_;
    }

    int depth_ = 0;  // among members; only there does anything follow an array
};

}  // namespace

std::string brief_value(const ValueLayout& layout, std::string_view bytes) {
    BriefWriter writer;
    try {
        writer.value(layout, bytes);
    } catch (const DecodeError&) {
        writer.line += "...";
    }
    return writer.line;
}

}  // namespace gruppetto
