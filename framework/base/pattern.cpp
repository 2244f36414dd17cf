#include "base/pattern.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/format.h>
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <new>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace gruppetto {
namespace {

constexpr std::uint32_t most_backtracking_kib = 64 * 1024;
constexpr std::uint32_t as_ecmascript =
    PCRE2_ALT_BSUX | PCRE2_ALLOW_EMPTY_CLASS | PCRE2_MATCH_UNSET_BACKREF | PCRE2_DOLLAR_ENDONLY;

template <class Object>
using Pcre2Owner = std::unique_ptr<Object, void (*)(Object*)>;

template <class Object>
Pcre2Owner<Object> own_pcre2(Object* object, void (*release)(Object*)) {
    if (object == nullptr) throw std::bad_alloc();
    return {object, release};
}

// Translates the few spellings of C++'s ECMAScript dialect for which PCRE2 has no option.
std::string in_pcre2_spelling(std::string_view expression) {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 5> spellings{
        {{"\\\\", "\\\\"},
         {"\\v", "\\x0b"},
         {"[:d:]", "[:digit:]"},
         {"[:s:]", "[:space:]"},
         {"[:w:]", "[:word:]"}}};
    std::string respelt;
    while (!expression.empty()) {
        const auto* found = std::find_if(spellings.begin(), spellings.end(), [&](auto& spelling) {
            return expression.starts_with(spelling.first);
        });
        respelt += found == spellings.end() ? expression.substr(0, 1) : found->second;
        expression.remove_prefix(found == spellings.end() ? 1 : found->first.size());
    }
    return respelt;
}

Pcre2Owner<pcre2_code> compile_pattern(std::string_view expression, std::string_view flag) {
    const auto context =
        own_pcre2(pcre2_compile_context_create(nullptr), pcre2_compile_context_free);
    pcre2_set_newline(context.get(), PCRE2_NEWLINE_ANYCRLF);
    pcre2_set_compile_extra_options(context.get(), PCRE2_EXTRA_BAD_ESCAPE_IS_LITERAL);
    const std::string respelt = in_pcre2_spelling(expression);
    int error = 0;
    PCRE2_SIZE offset = 0;
    pcre2_code* code = pcre2_compile(reinterpret_cast<PCRE2_SPTR>(respelt.data()), respelt.size(),
                                     as_ecmascript | PCRE2_NEVER_UTF | PCRE2_AUTO_CALLOUT, &error,
                                     &offset, context.get());
    if (code != nullptr) return {code, pcre2_code_free};
    std::array<PCRE2_UCHAR, 256> reason{};
    pcre2_get_error_message(error, reason.data(), reason.size());
    throw UsageError(fmt::format("{} takes a regular expression, and '{}' is none: {}", flag,
                                 printable(expression),
                                 reinterpret_cast<const char*>(reason.data())));
}

struct SearchCost {
    std::int64_t& budget;
    std::int64_t position = 0;
};

// PCRE2's own match limit starts afresh at each place in the text, and counts a repeat such as \d+
// as one step however far it runs. So the limit is kept here, before each item of the pattern.
int charge_search(pcre2_callout_block* item, void* data) {
    SearchCost& cost = *static_cast<SearchCost*>(data);
    const auto position = static_cast<std::int64_t>(item->current_position);
    cost.budget -= 1 + std::max<std::int64_t>(position - cost.position, 0);
    cost.position = position;
    return cost.budget < 0 ? PCRE2_ERROR_MATCHLIMIT : 0;
}

}  // namespace

struct Pattern::Compiled {
    Pcre2Owner<pcre2_code> code;
    Pcre2Owner<pcre2_match_data> match =
        own_pcre2(pcre2_match_data_create_from_pattern(code.get(), nullptr), pcre2_match_data_free);
    Pcre2Owner<pcre2_match_context> context =
        own_pcre2(pcre2_match_context_create(nullptr), pcre2_match_context_free);
};

void Pattern::Deleter::operator()(Compiled* compiled) const {
    delete compiled;
}

Pattern::Pattern(std::string_view expression, std::string_view flag)
    : compiled_(new Compiled{compile_pattern(expression, flag)}) {
    pcre2_set_heap_limit(compiled_->context.get(), most_backtracking_kib);
}

std::size_t Pattern::groups() const {
    return pcre2_get_ovector_count(compiled_->match.get()) - 1;
}

std::optional<Pattern::Match> Pattern::find(std::string_view text, std::int64_t& budget) {
    Match match;
    if (text.empty()) return match;
    SearchCost cost{budget};
    pcre2_set_callout(compiled_->context.get(), charge_search, &cost);
    const int result =
        pcre2_match(compiled_->code.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(),
                    0, PCRE2_NOTEMPTY, compiled_->match.get(), compiled_->context.get());
    if (result == PCRE2_ERROR_NOMATCH) return match;
    if (result < 0) return std::nullopt;
    const PCRE2_SIZE* ends = pcre2_get_ovector_pointer(compiled_->match.get());
    for (std::size_t group = 0; group <= groups(); ++group, ends += 2)
        match.push_back(ends[0] == PCRE2_UNSET ? "" : text.substr(ends[0], ends[1] - ends[0]));
    return match;
}

}  // namespace gruppetto
