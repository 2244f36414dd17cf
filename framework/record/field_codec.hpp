// Turns the field lists of stored_fields.hpp into bytes and back. Numbers are little-endian.
//
// In version 2, a nested part lies behind its length, and lengths are LEB128. So a reader skips
// what follows the last field that it knows, and leaves the fields that a part lacks at their
// defaults. In version 1, parts have no length, and those of texts and lists have 32 bits.
#pragma once

#include <array>
#include <optional>

#include "base/bytes.hpp"

namespace gruppetto {

enum class Layout : std::uint8_t { version_1, version_2 };

// The stored types of numbers, which a reader and a writer share. A member that has outgrown its
// stored type does not compile.
template <class Codec>
class NumberFields {
public:
    void flag(auto& value) { stored_as<std::uint8_t>(value); }
    void i32(auto& value) { stored_as<std::int32_t>(value); }
    void u32(auto& value) { stored_as<std::uint32_t>(value); }
    void u64(auto& value) { stored_as<std::uint64_t>(value); }
    void f32(auto& value) { stored_as<float>(value); }
    void f64(auto& value) { stored_as<double>(value); }

private:
    template <class Stored, class Member>
    void stored_as(Member& value) {
        static_assert(sizeof(Member) <= sizeof(Stored) &&
                      std::is_floating_point_v<Member> == std::is_floating_point_v<Stored>);
        static_cast<Codec&>(*this).template number<Stored>(value);
    }
};

// What stored_code() returns for a value that is no enumerator. An empty optional is stored as
// this.
constexpr std::uint8_t no_stored_code = 0xFF;

class FieldWriter : public NumberFields<FieldWriter> {
public:
    FieldWriter(Bytes& out, Layout layout) : out_(out), layout_(layout) {}

    bool is_version_1() const { return layout_ == Layout::version_1; }

    template <class T>
    void whole(const T& value) {
        stored_fields(*this, const_cast<T&>(value));  // one field list serves both directions
    }
    template <class Stored>
    void number(auto value) {
        const auto stored = static_cast<Stored>(value);
        out_.append(reinterpret_cast<const char*>(&stored), sizeof stored);
    }
    void code(auto value) { out_.push_back(static_cast<char>(stored_code(value))); }
    void optional_code(const auto& value) {
        number<std::uint8_t>(value ? stored_code(*value) : no_stored_code);
    }
    void text(std::string_view value) {
        length(value.size());
        append_field(out_, value);
    }
    void part(const auto& value) {
        if (is_version_1()) return whole(value);
        // Nearly every part's length fits the one byte that is kept for it.
        out_.push_back('\0');
        const std::size_t start = out_.size();
        whole(value);
        const std::size_t size = out_.size() - start;
        if (size < 0x80) {
            out_[start - 1] = static_cast<char>(size);
        } else {
            Bytes digits;
            FieldWriter(digits, layout_).length(size);
            out_.replace(start - 1, 1, digits);
        }
    }
    void parts(const auto& values) {
        length(values.size());
        for (const auto& value : values) part(value);
    }
    void f64s(const std::vector<double>& values) {
        length(values.size());
        for (const double value : values) number<double>(value);
    }
    void length(std::size_t size) {
        if (size > std::numeric_limits<std::uint32_t>::max())
            throw std::length_error("a field is over 4 GiB");
        if (is_version_1()) return number<std::uint32_t>(size);
        for (; size >= 0x80; size >>= 7U) out_.push_back(static_cast<char>(size | 0x80U));
        out_.push_back(static_cast<char>(size));
    }

private:
    Bytes& out_;
    Layout layout_;
};

// Throws DecodeError. A string_view that it fills points into the input.
class FieldReader : public NumberFields<FieldReader> {
public:
    FieldReader(std::string_view in, Layout layout) : in_(in), layout_(layout) {}

    bool is_version_1() const { return layout_ == Layout::version_1; }

    void whole(auto& value) { stored_fields(*this, value); }
    template <class Stored, class Member>
    void number(Member& value) {
        if (has_field()) value = static_cast<Member>(take_number<Stored>());
    }
    template <class Enum>
    void code(Enum& value) {
        if (!has_field()) return;
        static constexpr auto by_code = enumerators_by_code<Enum>();
        const std::optional<Enum> known = by_code[take_number<std::uint8_t>()];
        if (!known) throw DecodeError("a field has an unknown code");
        value = *known;
    }
    void optional_code(auto& value) {
        if (in_.starts_with(static_cast<char>(no_stored_code))) return in_.remove_prefix(1);
        if (has_field()) code(value.emplace());
    }
    void text(auto& value) {
        if (has_field()) value = take(take_length());
    }
    void part(auto& value) {
        if (has_field()) take_part(value);
    }
    // Lists grow as they are read, so that a false length cannot ask for memory.
    void parts(auto& values) {
        for (std::size_t left = has_field() ? take_length() : 0; left > 0; --left)
            take_part(values.emplace_back());
    }
    void f64s(std::vector<double>& values) {
        for (std::size_t left = has_field() ? take_length() : 0; left > 0; --left)
            values.push_back(take_number<double>());
    }

private:
    template <class Enum>
    static constexpr auto enumerators_by_code() {
        static_assert(sizeof(Enum) == 1);
        std::array<std::optional<Enum>, 256> by_code{};
        for (unsigned value = 0; value < by_code.size(); ++value) {
            const std::uint8_t code = stored_code(static_cast<Enum>(value));
            if (code != no_stored_code) by_code[code] = std::optional(static_cast<Enum>(value));
        }
        return by_code;
    }

    bool has_field() const { return !in_.empty() || is_version_1(); }
    void take_part(auto& value) {
        if (is_version_1()) return whole(value);
        FieldReader(take(take_length()), layout_).whole(value);
    }
    template <class Stored>
    Stored take_number() {
        Stored stored{};
        std::memcpy(&stored, take(sizeof stored).data(), sizeof stored);
        return stored;
    }
    std::size_t take_length() {
        if (is_version_1()) return take_number<std::uint32_t>();
        std::size_t size = 0;
        for (unsigned shift = 0; shift < 32; shift += 7) {
            const std::size_t digit = take_number<std::uint8_t>();
            size |= (digit & 0x7FU) << shift;
            if (digit < 0x80) return size;
        }
        throw DecodeError("a length has too many digits");
    }
    std::string_view take(std::size_t size) {
        if (size > in_.size()) throw DecodeError("a field ends too early");
        const std::string_view taken(in_.data(), size);
        in_.remove_prefix(size);
        return taken;
    }

    std::string_view in_;
    Layout layout_;
};

}  // namespace gruppetto
