#include "record/value_layout.hpp"

#include <algorithm>
#include <charconv>
#include <set>

#include "base/bytes.hpp"

namespace gruppetto {
namespace {

using Form = ValueLayout::Form;

constexpr std::uint64_t largest_value = std::uint64_t{1} << 40U;

void expect_that(bool holds) {
    if (!holds) throw DecodeError("a value does not fit its type");
}

std::uint64_t bounded_product(std::uint64_t a, std::uint64_t b) {
    expect_that(b == 0 || a <= largest_value / b);
    return a * b;
}

class LayoutParser {
public:
    explicit LayoutParser(std::string_view text) : text_(text) {}

    ValueLayout whole() {
        ValueLayout layout = value({});
        expect_that(text_.empty());
        return layout;
    }

private:
    // HDF5 and NumPy allow 32 dimensions, and each part may become a dataset.
    static constexpr std::size_t deepest = 30;
    static constexpr std::size_t most_parts = 4096;

    struct Place {
        std::size_t depth = 0;  // each extent counts
        bool is_in_array = false;
    };

    bool accept(char sign) {
        if (!text_.starts_with(sign)) return false;
        text_.remove_prefix(1);
        return true;
    }

    std::uint64_t number() {
        std::uint64_t found = 0;
        const auto [end, error] = std::from_chars(text_.data(), text_.data() + text_.size(), found);
        expect_that(error == std::errc() && found <= largest_value);
        text_.remove_prefix(static_cast<std::size_t>(end - text_.data()));
        return found;
    }

    ValueLayout sized(Form form, std::initializer_list<std::uint64_t> sizes) {
        const std::uint64_t size = number();
        expect_that(std::ranges::count(sizes, size) > 0);
        return {form, size};
    }

    ValueLayout value(Place place) {
        constexpr std::uint64_t longest_real = sizeof(long double);
        expect_that(place.depth <= deepest && ++parts_ <= most_parts);
        ++place.depth;
        if (accept('i')) return sized(Form::signed_integer, {1, 2, 4, 8});
        if (accept('u')) return sized(Form::unsigned_integer, {1, 2, 4, 8});
        if (accept('f')) return sized(Form::real, {4, 8, longest_real});
        if (accept('z')) return sized(Form::complex, {8, 16, 2 * longest_real});
        if (accept('b')) return sized(Form::truth, {1, 2, 4, 8});
        if (accept('c')) return {Form::character, 1};
        if (accept('_')) return {Form::padding, number()};
        if (accept('[')) return array(place, ']');
        if (accept('(')) return array(place, ')');
        if (accept('{')) return list(place, Form::members, '}');
        if (accept('<')) return list(place, Form::variant, '>');
        if (accept('?')) return optional(place);
        expect_that(accept('o'));
        return accept('*') ? ValueLayout{Form::opaque, sizeof(std::uint64_t), false}
                           : ValueLayout{Form::opaque, number()};
    }

    ValueLayout array(Place place, char end) {
        ValueLayout layout{.form = Form::array, .is_column_major = end == ')'};
        std::uint64_t count = 1;
        do {
            const bool is_stored = accept('*');
            const bool is_implied = !is_stored && accept('~');
            layout.extents.push_back(is_stored    ? ValueLayout::stored_extent
                                     : is_implied ? ValueLayout::implied_extent
                                                  : number());
            if (!is_stored && !is_implied) count = bounded_product(count, layout.extents.back());
        } while (accept(','));
        expect_that(accept(end) && layout.extents.size() <= ArrayShape::highest_rank);
        const ValueLayout& element =
            layout.parts.emplace_back(value({place.depth + layout.extents.size() - 1, true}));
        // Or a few bytes could stand for any number of elements.
        expect_that(element.least_bytes > 0);

        const auto stored = std::ranges::count(layout.extents, ValueLayout::stored_extent);
        const auto implied = std::ranges::count(layout.extents, ValueLayout::implied_extent);
        expect_that(implied == 0 || (implied == 1 && stored == 0 && count > 0 && element.is_fixed &&
                                     !place.is_in_array));
        layout.is_fixed = stored + implied == 0 && element.is_fixed;
        layout.least_bytes = bounded_product(count, element.least_bytes);
        if (stored + implied > 0) layout.least_bytes = stored > 0 ? sizeof(std::uint64_t) : 0;
        return layout;
    }

    std::string name_or(std::size_t position) {
        const std::size_t end = text_.find_first_of(std::string_view("{}<>[](),:?*~/.\0", 16));
        if (end == 0 || end == std::string_view::npos || text_[end] != ':')
            return std::to_string(position);
        std::string name(text_.substr(0, end));
        text_.remove_prefix(end + 1);
        return name;
    }

    ValueLayout list(Place place, Form form, char end) {
        ValueLayout layout{form};
        std::set<std::string> names;
        while (!accept(end)) {
            expect_that(layout.parts.empty() || accept(','));
            std::string name = name_or(names.size());
            ValueLayout& part = layout.parts.emplace_back(value(place));
            expect_that(part.form == Form::padding || names.insert(name).second);
            part.name = std::move(name);
            layout.least_bytes += part.least_bytes;
            layout.is_fixed = layout.is_fixed && part.is_fixed;
            expect_that(layout.least_bytes <= largest_value);
        }
        if (form == Form::variant) {
            layout.least_bytes = sizeof(std::uint64_t);
            layout.is_fixed = false;
        }
        return layout;
    }

    ValueLayout optional(Place place) {
        const bool is_fixed = !text_.empty() && text_[0] >= '0' && text_[0] <= '9';
        ValueLayout layout{Form::optional, is_fixed ? number() : 1, is_fixed};
        const ValueLayout& held = layout.parts.emplace_back(value(place));
        expect_that(!is_fixed || (held.is_fixed && held.least_bytes < layout.least_bytes));
        return layout;
    }

    std::string_view text_;
    std::size_t parts_ = 0;
};

std::string_view take_bytes(std::string_view& in, std::uint64_t size) {
    expect_that(size <= in.size());
    const std::string_view bytes = in.substr(0, size);
    in.remove_prefix(size);
    return bytes;
}

std::uint64_t take_count(std::string_view& in) {
    const auto count = decode<std::uint64_t>(take_bytes(in, sizeof(std::uint64_t)));
    expect_that(count <= largest_value);
    return count;
}

}  // namespace

bool ValueLayout::is_text() const {
    return form == Form::character ||
           (form == Form::array && extents.size() == 1 && parts[0].form == Form::character);
}

bool ValueLayout::has_content() const {
    if (form == Form::array || form == Form::members)
        return std::ranges::any_of(parts, &ValueLayout::has_content);
    return form == Form::opaque ? is_fixed && least_bytes > 0 : form != Form::padding;
}

std::optional<std::string> ValueLayout::archived_part() const {
    if (form == Form::opaque && !is_fixed) return "";
    for (const ValueLayout& part : parts) {
        if (const auto path = part.archived_part())
            return part.name.empty() ? *path : '.' + part.name + *path;
    }
    return std::nullopt;
}

std::optional<ValueLayout> parse_layout(std::string_view text) try {
    if (text.empty()) return std::nullopt;
    return LayoutParser(text).whole();
} catch (const DecodeError&) {
    return std::nullopt;
}

std::optional<ValueLayout> readable_layout(std::string_view text) {
    std::optional<ValueLayout> layout = parse_layout(text);
    if (layout && !layout->has_content()) layout.reset();
    return layout;
}

ArrayShape take_shape(const ValueLayout& array, std::string_view& in) {
    ArrayShape shape{array.extents.size()};
    std::uint64_t* implied = nullptr;
    bool has_count = false;
    for (std::size_t axis = 0; axis < shape.rank; ++axis) {
        std::uint64_t& extent = shape.extents[axis] = array.extents[axis];
        if (extent == ValueLayout::implied_extent) {
            implied = &extent;
            continue;
        }
        if (extent == ValueLayout::stored_extent) {
            extent = take_count(in);
            has_count = shape.rank > 1;
        }
        shape.count = bounded_product(shape.count, extent);
    }
    if (has_count) expect_that(take_count(in) == shape.count);
    if (implied != nullptr) {
        *implied = in.size() / (shape.count * array.parts[0].least_bytes);
        shape.count *= *implied;
    }
    return shape;
}

Choice take_choice(const ValueLayout& layout, std::string_view& in) {
    if (layout.form == Form::variant) {
        const std::uint64_t index = take_count(in);
        expect_that(index < layout.parts.size());
        return {&layout.parts[index], take_value(layout.parts[index], in)};
    }
    const ValueLayout& held = layout.parts[0];
    const std::string_view front = take_bytes(in, layout.least_bytes);
    if (front[layout.is_fixed ? held.least_bytes : 0] == 0) return {};
    return {&held, layout.is_fixed ? front.substr(0, held.least_bytes) : take_value(held, in)};
}

std::string_view take_value(const ValueLayout& layout, std::string_view& in) {
    if (layout.is_fixed) return take_bytes(in, layout.least_bytes);
    const std::string_view before = in;
    if (layout.form == Form::opaque) {
        take_bytes(in, take_count(in));
    } else if (layout.form == Form::members) {
        for (const ValueLayout& member : layout.parts) take_value(member, in);
    } else if (layout.form != Form::array) {
        take_choice(layout, in);
    } else if (const std::uint64_t count = take_shape(layout, in).count; layout.parts[0].is_fixed) {
        take_bytes(in, bounded_product(count, layout.parts[0].least_bytes));
    } else {
        for (std::uint64_t left = count; left > 0; --left) take_value(layout.parts[0], in);
    }
    return before.substr(0, before.size() - in.size());
}

bool is_value_of(const ValueLayout& layout, std::string_view bytes) try {
    take_value(layout, bytes);
    return bytes.empty();
} catch (const DecodeError&) {
    return false;
}

std::uint64_t stored_index(const ValueLayout& array, const ArrayShape& shape, std::uint64_t index) {
    if (!array.is_column_major) return index;
    std::uint64_t stored = 0;
    for (std::size_t axis = shape.rank; axis-- > 0; index /= shape.extents[axis])
        stored = stored * shape.extents[axis] + index % shape.extents[axis];
    return stored;
}

}  // namespace gruppetto
