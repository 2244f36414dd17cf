#pragma once

#include <string_view>

namespace gruppetto {

// The colours stay apart for the colour-blind.
constexpr std::string_view page_style = R"css(
:root { --ink: #1c2430; --soft: #5d6878; --rule: #e2e6ec; --page: #f4f6f9; --card: #fff;
  --done: #7fa8d4; --deep: #2b62a3; --late: #eea236; --copy: #12996f; --wasted: #c2c7cf;
  --bad: #cc3d2a; --move: #8a4fb8; }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e6eaf0; --soft: #9ba6b5; --rule: #2d3643; --page: #12161c; --card: #1b212a;
    --done: #44709f; --deep: #8ab8ee; --wasted: #565e6a; --bad: #f0715f; --move: #bd8fe0; }
}
body { margin: 0; background: var(--page); color: var(--ink); font: 15px/1.45 system-ui, sans-serif; }
main { max-width: 1100px; margin: auto; padding: 28px 20px; overflow-wrap: anywhere; }
header p { margin: 0; color: var(--soft); }
h1 { margin: 6px 0; font-size: 26px; line-height: 1.25; font-weight: 650; }
h2 { margin: 0 0 8px; font-size: 15px; }
.cards, .pair { display: grid; gap: 14px; margin-top: 14px; }
.cards { grid-template-columns: repeat(auto-fit, minmax(190px, 1fr)); }
.pair { grid-template-columns: repeat(auto-fit, minmax(min(420px, 100%), 1fr)); }
section, .cards div { background: var(--card); border: 1px solid var(--rule); border-radius: 10px;
  padding: 14px 16px; }
main > section { margin-top: 14px; }
.cards b { display: block; font-size: 23px; }
.cards small, .note, .legend, th { color: var(--soft); font-size: 13px; }
.note, .legend { margin: 6px 0 0; }
.legend span { margin-right: 14px; white-space: nowrap; display: inline-block; }
.legend i { display: inline-block; width: 11px; height: 11px; margin-right: 5px; border-radius: 2px;
  background: var(--c); vertical-align: -1px; }
.legend .flag { transform: rotate(45deg) scale(.8); }
.legend .copied, .legend .move { width: 3px; }
.legend .median, .legend .fence, .legend .slow { height: 2px; vertical-align: 3px; }
.legend .cancel { background: none; vertical-align: 0; font-style: normal; }
.legend .cancel::before { content: "\00d7"; font-weight: 700; font-size: 16px; line-height: 0; color: var(--c); }
table { width: 100%; border-collapse: collapse; font-size: 14px; }
th, td { padding: 5px 12px 5px 0; text-align: left; vertical-align: top; }
th { font-weight: 500; white-space: nowrap; }
td { border-top: 1px solid var(--rule); }
td:not(:last-child) { overflow-wrap: normal; }
svg { display: block; width: 100%; }
text { fill: var(--soft); font-size: 11px; }
text.blamed { fill: var(--bad); font-weight: 700; }
rect, polygon, .mark, .arrow { fill: var(--c); }
.grid { stroke: var(--rule); }
.line { fill: none; stroke: var(--c); stroke-width: 2; stroke-linejoin: round; }
.line.fence { stroke-width: 1.2; stroke-dasharray: 5 4; }
.mark { stroke: var(--card); }
.arrow, .mark.cancel { stroke: var(--c); stroke-width: 1.6; }
.done { --c: var(--done); } .late { --c: var(--late); } .wasted { --c: var(--wasted); }
.copy, .copied { --c: var(--copy); } .move { --c: var(--move); } .median { --c: var(--deep); }
.failed, .flag, .slow { --c: var(--bad); } .cancel { --c: var(--ink); } .fence { --c: var(--soft); }
.spread { --c: var(--done); opacity: .4; }
)css";

}  // namespace gruppetto
