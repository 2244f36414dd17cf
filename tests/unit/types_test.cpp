// How types travel: their bytes, the way back, and their descriptions. Eigen's are in
// test_types.py.
#include <gtest/gtest.h>

#include <chrono>
#include <gruppetto/detail/arguments.hpp>
#include <gruppetto/detail/describe.hpp>

namespace gruppetto::travelling {

using namespace std::string_literals;

template <class T>
std::string saved(const T& value) {
    std::string bytes;
    detail::save(bytes, value);
    return bytes;
}

template <class T>
std::string hex_of(const T& value) {
    std::string hex;
    for (const char byte : saved(value)) {
        hex += "0123456789abcdef"[(byte >> 4) & 15];
        hex += "0123456789abcdef"[byte & 15];
    }
    return hex;
}

struct Padded {
    char axis;
    std::int16_t value;
};
struct WithUnion {
    union {
        std::int16_t whole;
        char bytes[2];
    };
};
struct WithMember {
    std::int16_t kept;
    std::string left_out;
    void serialize(auto& archive, unsigned /*version*/) { archive& kept; }
};
struct WithPrivateMember {
    std::int16_t kept;
    std::string left_out;

private:
    friend class boost::serialization::access;
    void serialize(auto& archive, unsigned /*version*/) { archive& kept; }
};
struct WithFriend {
    std::int16_t kept;
    std::string left_out;
    friend void serialize(auto& archive, WithFriend& self, unsigned /*version*/) {
        archive& self.kept;
    }
};
struct WithFunctionInBoost {
    std::vector<std::int16_t> kept;
    std::string left_out;
};

}  // namespace gruppetto::travelling

namespace boost::serialization {
void serialize(auto& archive, gruppetto::travelling::WithFunctionInBoost& self,
               unsigned /*version*/) {
    archive& self.kept;
}
}  // namespace boost::serialization

namespace gruppetto::travelling {

// The expected bytes are those that the headers of version 0.1.0 give.
TEST(Types, ThoseOfTheFirstReleaseKeepTheirBytes) {
    EXPECT_EQ(hex_of(std::vector<Padded>{{'x', 1}}), "010000000000000078000100");
    EXPECT_EQ(hex_of(std::vector<std::complex<float>>{{1, 2}}), "01000000000000000000803f00000040");
    EXPECT_EQ(hex_of(std::vector<std::array<std::int8_t, 2>>{{1, 2}}), "01000000000000000102");
    EXPECT_EQ(hex_of(std::tuple(std::optional<char>('a'), "b"s)), "0161010000000000000062");
    EXPECT_EQ(hex_of(WithUnion{{258}}), "0201");
    EXPECT_EQ(hex_of(WithMember{7, "x"}), "070000000000000000000000000700");
    EXPECT_EQ(hex_of(WithPrivateMember{7, "x"}), "070000000000000000000000000700");
    EXPECT_EQ(hex_of(WithFriend{7, "x"}), "070000000000000000000000000700");
    EXPECT_EQ(hex_of(WithFunctionInBoost{{7}, "x"}),
              "0f00000000000000000000000001000000000000000700");
    const std::string name = "b";
    EXPECT_EQ(hex_of(std::tie(name)), "010000000000000062");
}

template <class T>
T sent(const T& value) {
    const std::string bytes = saved(value);
    std::string_view in = bytes;
    T back = detail::load<T>(in);
    EXPECT_EQ(in, "");
    return back;
}

template <class T>
std::string type_of() {
    detail::ValueTypes types;
    detail::describe_values<T, int>(types);
    return types.input;
}

struct Length {
    explicit Length(double given) : metres(given) {}
    bool operator==(const Length&) const = default;
    double metres;
};
struct Tag {
    bool operator==(const Tag&) const = default;
};
struct Tree {
    std::string label;
    std::vector<Tree> children;
    bool operator==(const Tree&) const = default;
};
struct WithArrays {
    std::string names[2][2];
    double table[5000];
    std::array<std::optional<Tree>, 2> trees;
    bool operator==(const WithArrays&) const = default;
};
struct WithBitFields {
    unsigned low : 3;
    std::string name;
    int high : 5;
    double point[3];
    bool operator==(const WithBitFields&) const = default;
};
struct WithoutDefault : Tag {
    const std::string name;
    Length length;
    bool operator==(const WithoutDefault&) const = default;
};
struct Wide {
    int a1, a2, a3, a4, a5, a6, a7, a8, b1, b2, b3, b4, b5, b6, b7, b8;
    int c1, c2, c3, c4, c5, c6, c7, c8, d1, d2, d3, d4, d5, d6, d7, d8;
    int e1, e2, e3, e4, e5, e6, e7, e8, f1, f2, f3, f4, f5, f6, f7, f8;
    int g1, g2, g3, g4, g5, g6, g7, g8, h1, h2, h3, h4, h5, h6, h7;
    std::string last;
    bool operator==(const Wide&) const = default;
};
struct ForAnotherLibrary {
    std::string name;
    std::string serialize() const { return name; }
};

TEST(Types, AggregatesTravelMemberByMember) {
    const Tree tree{"root", {{"leaf", {}}, {"twig", {{"bud", {}}}}}};
    EXPECT_TRUE(sent(tree) == tree);
    WithArrays arrays{{{"a", "b"}, {"c", "d"}}, {1, 2}, {std::nullopt, tree}};
    arrays.table[4999] = 3;
    EXPECT_TRUE(sent(arrays) == arrays);
    const WithBitFields bits{5, "bits", -7, {1, 2, 3}};
    EXPECT_TRUE(sent(bits) == bits);
    const std::vector<WithoutDefault> rods{{{}, "rod", Length(2)}};
    EXPECT_TRUE(sent(rods) == rods);
    Wide wide{};
    wide.a1 = 1;
    wide.h7 = 63;
    wide.last = "64";
    EXPECT_TRUE(sent(wide) == wide);
    EXPECT_EQ(sent(ForAnotherLibrary{"own"}).serialize(), "own");
}

class Forest {
public:
    std::optional<Tree> tallest;
    std::vector<Tree> trees;
    void serialize(auto& archive, unsigned /*version*/) { archive& tallest& trees; }
};

TEST(Types, ASerializeFunctionMayNameWhateverTravels) {
    const Forest forest{Tree{"oak", {}}, {{"elm", {{"twig", {}}}}}};
    EXPECT_TRUE(sent(forest).tallest == forest.tallest && sent(forest).trees == forest.trees);
    EXPECT_EQ(sent(WithPrivateMember{7, "x"}).left_out, "");
}

struct Base {
    double scale = 1;
    void serialize(auto& archive, unsigned /*version*/) { archive& scale; }
};
struct AddsNothing : Base {};
struct AddsItsOwn : Base {
    double heat = 0;
    void serialize(auto& archive, unsigned version) {
        Base::serialize(archive, version);
        archive& heat;
    }
};
template <class Derived>
struct SavesDerived {
    void serialize(auto& archive, unsigned /*version*/) {
        archive& static_cast<Derived*>(this)->heat;
    }
};
struct SavedByItsBase : SavesDerived<SavedByItsBase> {
    double heat = 0;
};

TEST(Types, ADerivedClassTravelsIfItsSerializeCoversIt) {
    EXPECT_EQ(sent(AddsNothing{{2}}).scale, 2);
    EXPECT_EQ(sent(AddsItsOwn{{2}, 3}).heat, 3);
    EXPECT_EQ(sent(SavedByItsBase{{}, 4}).heat, 4);
}

struct Shape {
    virtual ~Shape() = default;
    void serialize(auto& /*archive*/, unsigned /*version*/) {}
};
struct Disc : Shape {};

template <class Wanted, class Given>
bool is_refused_as(const Given& value) try {
    std::string bytes;
    detail::save_as<Wanted>(bytes, value);
    return false;
} catch (const std::invalid_argument&) {
    return true;
}

TEST(Types, NoWayOfPassingADerivedObjectSlicesIt) {
    const Disc disc;
    const Shape& base = disc;
    EXPECT_TRUE(is_refused_as<Shape>(disc));
    EXPECT_TRUE(is_refused_as<Shape>(base));
    EXPECT_TRUE(is_refused_as<Shape>(std::cref(base)));
    EXPECT_TRUE(is_refused_as<std::vector<Shape>>(std::vector{disc}));
    EXPECT_TRUE(is_refused_as<std::optional<Shape>>(base));
    EXPECT_TRUE(is_refused_as<std::optional<Shape>>(std::optional(disc)));
    EXPECT_TRUE((is_refused_as<std::tuple<int, Shape>>(std::pair(1, disc))));
    EXPECT_TRUE((is_refused_as<std::variant<int, Shape>>(disc)));
    EXPECT_TRUE((is_refused_as<std::variant<Disc, Shape>>(base)));
    EXPECT_THROW(saved(std::tie(base)), std::invalid_argument);
    EXPECT_FALSE(is_refused_as<Disc>(disc));
    EXPECT_FALSE(is_refused_as<Shape>(Shape()));
    EXPECT_FALSE((is_refused_as<std::variant<Disc, Shape>>(disc)));
    EXPECT_FALSE(is_refused_as<std::optional<Shape>>(std::optional<Disc>()));
}

struct Probe {
    char axis;
    std::optional<std::int16_t> field;
};
struct Choices {
    std::variant<char, Padded, std::int32_t> either;
    std::array<std::optional<char>, 2> letters;
    std::optional<Probe> probes[2];
};
struct BesideBits {
    std::uint16_t bits : 16;
    std::optional<std::int16_t> field;
};

TEST(Types, TheUnusedRoomOfOptionalsAndVariantsIsZero) {
    EXPECT_EQ(hex_of(std::vector<Probe>{{'x', 1}}), "0100000000000000780001000100");
    std::vector<Probe> probes{{'x', 1}};
    probes[0].field.reset();
    EXPECT_EQ(hex_of(probes), "0100000000000000780000000000");

    Choices choices{-1, {'a', 'b'}, {Probe{'c', -1}, Probe{'d', -1}}};
    choices.either = 'e';
    choices.letters[0].reset();
    choices.probes[0]->field.reset();
    choices.probes[1].reset();
    const std::string rest =
        "00006201"
        "6300000000000100"
        "0000000000000000";
    EXPECT_EQ(hex_of(choices), "6500000000000000" + rest);
    auto& padded = choices.either.emplace<Padded>();
    std::memset(&padded, 0xEE, sizeof padded);
    padded.axis = 'f';
    EXPECT_EQ(hex_of(choices), "6600eeee01000000" + rest);
    EXPECT_EQ(std::get<Padded>(sent(choices).either).axis, 'f');
    EXPECT_EQ(sent(choices).letters, choices.letters);

    BesideBits beside{1, -1};
    beside.field.reset();
    EXPECT_EQ(hex_of(beside), "010000000000");
}

struct Flat {
    double position[3];
    std::complex<float> phase;
};
struct FullOfBits {
    double value;
    unsigned first : 1;
    unsigned second : 1;
};

TEST(Types, OnlyArraysWithoutPaddingAreLeftInPlace) {
    const auto gaps_in = [](const auto& value) {
        detail::Pieces pieces;
        detail::save(pieces, value);
        return pieces.gaps.size();
    };
    constexpr std::size_t many = detail::smallest_borrowed;
    EXPECT_EQ(gaps_in(std::vector<Flat>(many / 16)), 1);
    EXPECT_EQ(gaps_in(Tree{std::string(many, 'a'), {{std::string(many, 'b'), {}}}}), 2);
    EXPECT_EQ(gaps_in(std::vector<Padded>(many / 4)), 0);
    EXPECT_EQ(gaps_in(std::vector<FullOfBits>(many / 16)), 0);
    EXPECT_EQ(gaps_in(WithFunctionInBoost{std::vector<std::int16_t>(many), ""}), 0);
}

struct Aligned {
    bool flag;
    alignas(16) std::optional<float> tolerance;
    std::chrono::duration<float> größe;
    Length length{1};
};

TEST(Types, DescriptionsGiveNamesAndPadding) {
    EXPECT_EQ(type_of<Padded>(), "{axis:c,_1,value:i2}");
    EXPECT_EQ(type_of<std::vector<Flat>>(), "[*]{position:[3]f8,phase:z8}");
    EXPECT_EQ(type_of<Aligned>(), "{flag:b1,_15,tolerance:?8f4,größe:f4,_4,length:o8,_8}");
    EXPECT_EQ(type_of<WithoutDefault>(), "{name:[*]c,length:o8}");
    EXPECT_EQ(type_of<WithBitFields>(), "{u4,[*]c,i4,[3]f8}");
    EXPECT_EQ(
        (type_of<std::map<std::filesystem::path, std::variant<WithMember, std::monostate>>>()),
        "[*]{[*]c,<o*,{_1}>}");
    EXPECT_EQ(type_of<WithUnion>(), "o2");
    EXPECT_EQ(type_of<FullOfBits>(), "o16");
    EXPECT_EQ(type_of<Tree>(), "");
}

}  // namespace gruppetto::travelling
