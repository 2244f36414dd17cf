// The encoding of the wire and the journal: fields in order, little-endian, lengths as 32 bits.
// A struct lists its fields in `fields(visit)`. A variant is stored by index, so new alternatives
// go at its end. Boost's archives are not used here: their format follows the library's version,
// and they trust the lengths that they read.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

namespace gruppetto {

static_assert(std::endian::native == std::endian::little);

using Bytes = std::string;

// A message's last field, which takes up the rest of it. As it has no length, a sender can encode
// the message without it and send its bytes from where they lie.
struct Remainder : std::string_view {};

class DecodeError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

template <class T>
concept Scalar = std::is_arithmetic_v<T> || std::is_enum_v<T>;

template <class... Handlers>
struct Overloaded : Handlers... {
    using Handlers::operator()...;
};
template <class... Handlers>
Overloaded(Handlers...) -> Overloaded<Handlers...>;

// As out.append(), but a large field gets huge pages, and room for the fields that follow it.
void append_field(Bytes& out, std::string_view field);

class Encoder {
public:
    explicit Encoder(Bytes& out) : out_(out) {}

    template <class... Values>
    void operator()(const Values&... values) {
        (put(values), ...);
    }

private:
    template <class T>
    void put(const T& value) {
        if constexpr (Scalar<T>) {
            out_.append(reinterpret_cast<const char*>(&value), sizeof value);
        } else if constexpr (std::is_same_v<T, Remainder>) {
            append_field(out_, value);
        } else if constexpr (std::is_convertible_v<T, std::string_view>) {
            put_length(value.size());
            append_field(out_, value);
        } else if constexpr (!std::is_empty_v<T>) {
            const_cast<T&>(value).fields(*this);  // one field list serves both directions
        }
    }
    template <class T>
    void put(const std::vector<T>& values) {
        put_length(values.size());
        for (const T& value : values) put(value);
    }
    template <class... Ts>
    void put(const std::variant<Ts...>& choice) {
        put(static_cast<std::uint8_t>(choice.index()));
        std::visit([this](const auto& value) { this->put(value); }, choice);
    }
    void put_length(std::size_t length) {
        if (length > std::numeric_limits<std::uint32_t>::max()) {
            throw std::length_error("a field is over 4 GiB");
        }
        put(static_cast<std::uint32_t>(length));
    }

    Bytes& out_;
};

// A decoded string_view points into the input.
class Decoder {
public:
    explicit Decoder(std::string_view in) : in_(in) {}

    template <class... Values>
    void operator()(Values&... values) {
        (get(values), ...);
    }
    std::size_t left() const { return in_.size(); }

private:
    template <class T>
    void get(T& value) {
        if constexpr (std::is_same_v<T, bool>) {
            value = take(1)[0] != 0;
        } else if constexpr (Scalar<T>) {
            std::memcpy(&value, take(sizeof value).data(), sizeof value);
        } else if constexpr (std::is_same_v<T, Remainder>) {
            value = {take(left())};
        } else if constexpr (std::is_convertible_v<T, std::string_view>) {
            value = take(get_length());
        } else if constexpr (!std::is_empty_v<T>) {
            value.fields(*this);
        }
    }
    template <class T>
    void get(std::vector<T>& values) {
        // Grows as it reads, so that a false length cannot ask for memory.
        values.clear();
        for (std::size_t count = get_length(); count > 0; --count) get(values.emplace_back());
    }
    template <class... Ts>
    void get(std::variant<Ts...>& choice) {
        std::uint8_t wanted = 0;
        get(wanted);
        std::size_t index = 0;
        if (!((index++ == wanted && (get(choice.template emplace<Ts>()), true)) || ...)) {
            throw DecodeError("unknown kind of message");
        }
    }
    std::size_t get_length() {
        std::uint32_t length = 0;
        get(length);
        return length;
    }
    std::string_view take(std::size_t size) {
        if (size > in_.size()) throw DecodeError("a message ends too early");
        const std::string_view taken = in_.substr(0, size);
        in_.remove_prefix(size);
        return taken;
    }

    std::string_view in_;
};

template <class T>
Bytes encode(const T& value) {
    Bytes out;
    Encoder{out}(value);
    return out;
}

template <class T>
T decode(std::string_view in) {
    T value{};
    Decoder decoder(in);
    decoder(value);
    if (decoder.left() != 0) throw DecodeError("a message has bytes after its end");
    return value;
}

}  // namespace gruppetto
