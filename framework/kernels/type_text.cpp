#include <gruppetto/detail/describe.hpp>

namespace gruppetto::detail {

void TypeText::describe(ValueTypes& types, Describe input, Describe result) {
    const auto text_of = [](Describe describe) {
        TypeText text;
        describe(text);
        return text.is_known_ ? std::move(text.text_) : std::string();
    };
    types = {text_of(input), text_of(result)};
}

void TypeText::add(const char* form) {
    text_ += form;
}

void TypeText::add(const char* form, std::size_t number) {
    text_.append(form).append(std::to_string(number));
}

void TypeText::add_extent(const char* before, int extent) {
    text_.append(before).append(extent == eigen_dynamic ? "*" : std::to_string(extent));
}

void TypeText::begin_member(const char* spelling) {
    if (!text_.ends_with('{') && !text_.ends_with('<')) text_ += ',';
    if (spelling == nullptr) return;
    std::string_view name = spelling;
    name = name.substr(0, name.find_last_not_of(")}]") + 1);
    name.remove_prefix(name.find_last_of(":.") + 1);
    // Where a compiler spells it otherwise, the member is known by its position.
    if (!name.empty() && name.find_first_of(" \\()[]{}<>,*&") == std::string_view::npos)
        text_.append(name).append(":");
}

void TypeText::add_padding(std::size_t bytes) {
    if (bytes == 0) return;
    begin_member(nullptr);
    add("_", bytes);
}

}  // namespace gruppetto::detail
